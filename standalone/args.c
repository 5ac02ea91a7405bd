#include "args.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "config/config_file.h"
#include "config/options.h"
#include "output.h"
#include "output_file.h"
#include "view/grid.h"

/* getopt_long() returns this plus the row for a long flag, clear of every letter. */
#define FIRST_ROW 256
#define HELP_COLUMN 32
/* Long for a busy node, and short enough for the 3 s that node-problem-detector allows. */
#define VERDICT_DEADLINE_NS (1500 * MS_NS)

static int parse_word(struct config *config, void *field, const char *text, char why[MESSAGE_SIZE])
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		if (*at <= ' ' || *at > '~' || strchr("\"\\/;", *at))
			return -EINVAL;
	if (strlen(text) >= 128)
		return -EINVAL;
	return *text ? value_text.parse(config, field, text, why) : 0;
}

/* An empty name is most often a variable that a script forgot to set. */
static int parse_hostname(struct config *config, void *field, const char *text,
			  char why[MESSAGE_SIZE])
{
	if (!*text)
		complain("--hostname is empty, so this host's own name is used");
	return parse_word(config, field, text, why);
}

/* journalctl and docker take a time here, and a file of that name would be of no use. */
static int parse_since(struct config *config, void *field, const char *text, char why[MESSAGE_SIZE])
{
	static const char pattern[] =
		"^(-?([0-9][-.:T ]*([smhdw]|ms|(sec|second|min|minute|hr|hour|"
		"day|week)s?)?)+( ago)?|now|today|yesterday)$";
	regex_t times;

	if (regcomp(&times, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
		return -ENOMEM;

	bool is_time = regexec(&times, text, 0, NULL, 0) == 0;

	regfree(&times);
	if (!is_time)
		return value_text.parse(config, field, text, why);
	snprintf(why, MESSAGE_SIZE, "it takes a file, not a time (./%s is a file)", text);
	return -EINVAL;
}

#define WORD "at most 127 printable ASCII characters, without spaces or any of \" \\ / ;"

static const struct value_type value_word = { WORD, parse_word };
static const struct value_type value_hostname = { WORD, parse_hostname };
static const struct value_type value_since = { "a file in which to keep the record", parse_since };

static int parse_convention(struct config *config, void *field, const char *text,
			    char why[MESSAGE_SIZE])
{
	(void)config, (void)why;
	if (strcasecmp(text, "nagios") != 0 && strcasecmp(text, "drain") != 0)
		return -EINVAL;
	*(enum convention *)field = strcasecmp(text, "drain") == 0 ? FOR_DRAINING : FOR_NAGIOS;
	return 0;
}

static const struct value_type value_convention = { "nagios or drain", parse_convention };

#define FORMAT_NAMES "table, json, putval, graphite, influx, prometheus or trace"

static const struct format formats[] = {
	{ "table", write_table, .shows_rates = true, .detailed = true },
	{ "json", write_json, .detailed = true },
	{ "putval", write_putval, .detailed = false },
	{ "graphite", write_graphite, .shows_rates = true },
	{ "influx", write_influx, .detailed = false },
	{ "prometheus", write_prometheus, .detailed = false },
	{ "trace", .is_trace = true },
};

static int parse_format(struct config *config, void *field, const char *text,
			char why[MESSAGE_SIZE])
{
	(void)config, (void)why;
	for (const struct format *format = formats; format < formats + LENGTH(formats); format++) {
		if (strcasecmp(text, format->name) == 0) {
			*(const struct format **)field = format;
			return 0;
		}
	}
	return -EINVAL;
}

static const struct value_type value_format = { FORMAT_NAMES, parse_format };

#define FIELD(type, name) &value_##type, offsetof(struct args, name)

static const struct option_row own_options[] = {
	{ "format", NULL, 'f', FORM_SINGLE, "FORMAT", FIELD(format, format),
	  "how to print each report (default: table)" },
	{ "output", NULL, 'o', FORM_SINGLE, "FILE", FIELD(text, output),
	  "replace FILE atomically with each report" },
	{ "hostname", NULL, 0, FORM_SINGLE, "NAME", FIELD(hostname, hostname),
	  "the host's name in the output" },
	{ "prefix", NULL, 0, FORM_SINGLE, "TEXT", FIELD(word, prefix),
	  "put TEXT before graphite paths" },
	{ "top", NULL, 0, FORM_SWITCH, NULL, FIELD(boolean, top),
	  "redraw the table in place, sick and busy rows first" },
	{ "qps", NULL, 0, FORM_SWITCH, NULL, FIELD(boolean, list_qps),
	  "also list each queue pair (table, json)" },
	{ "check", NULL, 0, FORM_SWITCH, NULL, FIELD(boolean, check),
	  "say what this host offers and what is missing" },
	{ "health", NULL, 0, FORM_OPTIONAL, "STYLE", FIELD(convention, convention),
	  "give one verdict, and exit as nagios (default) or drain wants" },
	{ "since", NULL, 0, FORM_SINGLE, "FILE", FIELD(since, since),
	  "report what happened since FILE was written, then replace it" },
	{ "help", NULL, 'h', FORM_SWITCH, NULL, FIELD(boolean, help), "show this help" },
	{ "version", NULL, 'V', FORM_SWITCH, NULL, FIELD(boolean, version), "show the version" },
};

static const struct option_row interval_operand = { .type = FIELD(time, config.interval_ns) };
static const struct option_row count_operand = { .type = FIELD(count, count) };

/* The poller's own options, then the core's; NULL behind the last. */
static const struct option_row *option_at(size_t row)
{
	if (row < LENGTH(own_options))
		return &own_options[row];
	return row - LENGTH(own_options) < option_count ? &options[row - LENGTH(own_options)]
							: NULL;
}

static void put_option(struct buffer *out, const struct option_row *option)
{
	char letter[] = { '-', option->letter, ',', '\0' };
	const char *usage =
		formatted(option->form == FORM_OPTIONAL ? "  %3s --%s[=%s]" : "  %3s --%s %s",
			  option->letter ? letter : "", option->flag,
			  option->argument ? option->argument : "");

	put(out, formatted("%-*s ", HELP_COLUMN - 1, usage));
	put_wrapped(out, option->help, HELP_COLUMN);
}

static void write_help(struct buffer *out, const struct page *page)
{
	(void)page;
	put(out, "Usage: rdmastat [OPTIONS] [INTERVAL [COUNT]]\n"
		 "Shows the traffic and health of RDMA ports, and the processes that use them.\n"
		 "One report without INTERVAL; until stopped without COUNT.\n\n");
	for (size_t row = 0; option_at(row); row++)
		if (option_at(row)->flag)
			put_option(out, option_at(row));
	put(out, "\nFORMAT is " FORMAT_NAMES ".\n"
		 "Times are seconds (0.5), or carry a unit (500ms, 2s, 1m).\n"
		 "Options that take a PATTERN or a KEY can be repeated.\n\n"
		 "Examples:\n"
		 "  rdmastat 1                          a table every second\n"
		 "  rdmastat --top                      the same, redrawn in place\n"
		 "  rdmastat -g job 5                   by Slurm job\n"
		 "  rdmastat -d mlx5_0:1 -m '*err*' 1   one port's error counters\n"
		 "  rdmastat --peak-interval 20ms 2     show bursts\n"
		 "  rdmastat -f json                    all totals, once\n"
		 "  rdmastat --health                   is this node's fabric healthy?\n"
		 "  rdmastat -f trace -o run.json 10ms  a timeline for Perfetto\n"
		 "  rdmastat --check                    what this host offers\n");
}

static void write_version(struct buffer *out, const struct page *page)
{
	(void)page;
	put(out, "rdmastat " RDMA_VERSION "\n");
}

static const struct format help = { "help", .write = write_help };
static const struct format version = { "version", .write = write_version };
static const struct format check = { "check", write_check, .detailed = true };
static const struct format verdict = { "health", write_verdict, .detailed = true };
static const struct format top = { "top", write_top, .detailed = true };

static void list_flags(struct option *longs, char *letters)
{
	*letters++ = ':';
	for (size_t row = 0; option_at(row); row++) {
		const struct option_row *option = option_at(row);
		int takes = option->form == FORM_OPTIONAL ? optional_argument
							  : option->form != FORM_SWITCH;

		if (option->flag)
			*longs++ =
				(struct option){ option->flag, takes, NULL, FIRST_ROW + (int)row };
		if (option->letter)
			*letters++ = option->letter;
		if (option->letter && takes)
			*letters++ = ':';
	}
	*longs = (struct option){ 0 };
	*letters = '\0';
}

static const struct option_row *option_of(int code)
{
	for (size_t row = 0; code && option_at(row); row++)
		if (code == option_at(row)->letter || code == FIRST_ROW + (int)row)
			return option_at(row);
	return NULL;
}

static bool parse_flags(struct config *config, int argc, char **argv)
{
	size_t rows = LENGTH(own_options) + option_count;
	struct option longs[rows + 1];
	char letters[2 * rows + 2], error[MESSAGE_SIZE];

	list_flags(longs, letters);
	for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
		const struct option_row *option =
			option_of(code == '?' || code == ':' ? optopt : code);

		if (!option)
			return complain("unknown or ambiguous option \"%s\"; --help lists them",
					optopt ? formatted("-%c", optopt) : argv[optind - 1]);
		if (code == ':')
			return complain("--%s needs a value; expected %s", option->flag,
					option->type->allowed);
		if (code == '?')
			return complain("--%s takes no value, but was given as \"%s\"",
					option->flag, argv[optind - 1]);
		if (option->type == &value_convention && !optarg)
			optarg = "nagios";
		if (option_set(config, option, formatted("--%s", option->flag),
			       option->form == FORM_SWITCH ? NULL : optarg, error))
			return complain("%s", error);
	}
	return true;
}

static bool choose_format(struct args *args)
{
	const struct config *config = &args->config;

	if (config->list_qps && !args->format->detailed)
		return complain("--qps does not go with --format %s; expected table or json",
				args->format->name);
	if ((config->check || args->format->is_trace) && (args->convention || args->since))
		return complain("%s does not go with --%s",
				config->check ? "--check" : "--format trace",
				args->since ? "since" : "health");
	if (args->prefix && args->format->write != write_graphite)
		complain("--prefix has no effect without --format graphite");
	if (config->check && args->format->write != write_json)
		args->format = &check;
	if (args->convention && args->format->write == write_table)
		args->format = &verdict;
	return true;
}

static bool choose_top(struct args *args)
{
	if (!args->top)
		return true;
	if (args->format->write != write_table || args->output || args->since)
		return complain("--top redraws the table, and does not go with --format, --output, "
				"--check, --health or --since");
	if (!screen_measure().columns)
		return complain("--top needs a terminal; for a pipe or a file, give an INTERVAL "
				"instead");
	args->format = &top;
	return true;
}

/* Where collectd's exec plugin, or the service, leaves the interval; else NULL. */
static const char *interval_variable(const struct args *args)
{
	if (args->output && getenv("RDMASTAT_INTERVAL"))
		return "RDMASTAT_INTERVAL";
	return args->format->write == write_putval ? "COLLECTD_INTERVAL" : NULL;
}

static bool parse_operands(struct args *args, int count, char **operands)
{
	struct config *config = &args->config;
	const char *source = count ? "INTERVAL" : interval_variable(args);
	const char *interval = count ? operands[0] : source ? getenv(source) : NULL;
	char error[MESSAGE_SIZE];

	if (count > 2)
		return complain("\"%s\" is one argument too many; expected [INTERVAL [COUNT]]",
				operands[2]);
	if (count && (args->convention || args->since))
		return complain("--%s makes one report, and takes no INTERVAL such as \"%s\"%s",
				args->convention ? "health" : "since", operands[0],
				args->convention ? "; write a style as --health=drain" : "");
	if (count && config->gpu == YES && !config->gpu_source &&
	    isalpha((unsigned char)*operands[0]))
		return complain("\"%s\" is no INTERVAL; write a source of GPU figures as --gpu=%s",
				operands[0], operands[0]);
	args->count = SIZE_MAX;
	if (interval && option_set(config, &interval_operand, source, interval, error))
		return complain("%s", error);
	if (count > 1 && option_set(config, &count_operand, "COUNT", operands[1], error))
		return complain("%s", error);
	if (!interval && args->format->is_trace)
		return complain("--format trace needs an INTERVAL, as in: rdmastat -f trace 10ms");
	args->is_single =
		(!interval && !args->top) || config->check || args->convention || args->since;
	if (args->is_single)
		args->count = 1;
	return true;
}

static bool check_root(const char *root)
{
	if (!root || access(formatted("%s/.", root), F_OK) == 0)
		return true;
	return complain("--root: bad value \"%s\": there is no such directory; expected one that "
			"holds sys/",
			root);
}

/* The verdict alone needs the rules' inputs and the jobs, and no dump of their objects. */
static bool prepare_verdict(struct args *args)
{
	struct config *config = &args->config;
	char why[MESSAGE_SIZE];

	config->judges_health = true;
	config->drains = args->convention == FOR_DRAINING;
	if (!config->deadline_ns)
		config->deadline_ns = VERDICT_DEADLINE_NS;
	if (args->format != &verdict)
		return true;
	if (!config->groupings_said)
		config->groupings = 1U << BY_JOB;
	config->groupings_said = true;
	config->preset = 0;
	return patterns_add(&config->metrics, "health", why) == 0 || complain("out of memory");
}

enum convention args_convention(int argc, char **argv)
{
	enum convention convention = NO_VERDICT;

	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
		if (strncmp(argv[i], "--hea", strlen("--hea")) == 0)
			convention = strcasestr(argv[i], "=drain") ? FOR_DRAINING : FOR_NAGIOS;
	return convention;
}

/* Fails if a file that the user has named cannot be read. Other faults cost only the verdict. */
static bool load_config(struct args *args)
{
	struct config *config = &args->config;
	bool names_metrics = config->metrics.count, names_devices = config->devices.count;
	int err = config_file_load(config, complain);

	if (err && err != -EBADMSG && config->file)
		return false;
	args->has_wrong_line = err != 0;
	if (names_devices && config->ignore_selected)
		return complain(
			"--device does not go with IgnoreSelected; write ExcludeDevice instead");
	/* What the file adds to a preset is meant for the stores, not for the views. */
	args->lists_readings = names_metrics || (config->metrics.count && !config->preset);
	config->list_qps = args->list_qps;
	config->check = args->check;
	return true;
}

static bool choose_hostname(struct args *args)
{
	const char *name = args->format->write == write_putval ? getenv("COLLECTD_HOSTNAME") : NULL;
	char own[HOST_NAME_MAX + 1] = "";

	gethostname(own, HOST_NAME_MAX);
	if (!name || !*name)
		name = *own ? own : "localhost";
	if (!args->hostname)
		args->hostname = strdup(name);
	return args->hostname || complain("out of memory");
}

bool args_parse(struct args *args, int argc, char **argv)
{
	struct config *config = &args->config;

	args->format = &formats[0];
	if (!parse_flags(config, argc, argv))
		return false;
	if (args->help || args->version)
		args->format = args->help ? &help : &version;
	else if (!load_config(args) || !choose_format(args) || !choose_top(args) ||
		 !choose_hostname(args) || !parse_operands(args, argc - optind, argv + optind) ||
		 !check_root(config->root) || (args->convention && !prepare_verdict(args)))
		return false;
	if (args->output && (args->help || args->version || strcmp(args->output, "-") == 0 ||
			     output_adopt_stream(args->output))) {
		free(args->output);
		args->output = NULL;
	}
	config->remembers = args->since;
	/* A single report has no later one, so each of its polls reads everything. */
	if (args->is_single)
		config->slow_interval_ns = 1;
	if (!args->format->is_trace)
		config_finish(config, args->format->detailed);
	args->output_mode =
		output_mode(args->output && config->detailed && config_groups_by(config, BY_PID));
	return true;
}

void args_free(struct args *args)
{
	config_free(&args->config);
	free(args->output);
	free(args->hostname);
	free(args->prefix);
	free(args->since);
}
