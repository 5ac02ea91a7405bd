#include "args.h"

#include <getopt.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#include "config/options.h"
#include "grid.h"
#include "output.h"

#define MOST_OPTIONS 32
/* getopt_long() returns this plus the row for a long flag, clear of every letter. */
#define FIRST_ROW 256
#define HELP_COLUMN 32

static const struct format formats[] = {
	{ "table", write_table, .shows_rates = true, .detailed = true },
	{ "json", write_json, .detailed = true },
	{ "putval", write_putval, .detailed = false },
	{ "graphite", write_graphite, .shows_rates = true },
	{ "influx", write_influx, .detailed = false },
	{ "prometheus", write_prometheus, .detailed = false },
};

static const struct format check = { "check", write_check, .detailed = true };

struct flags {
	struct option longs[MOST_OPTIONS + 1];
	char letters[2 * MOST_OPTIONS + 2];
	char all[MESSAGE_SIZE];
};

static void list_flags(struct flags *flags)
{
	struct option *next = flags->longs;
	char *letter = stpcpy(flags->letters, ":"), *all = flags->all;

	for (size_t row = 0; row < option_count; row++) {
		const struct option_row *option = &options[row];
		int takes = option->form == FORM_OPTIONAL ? optional_argument
							  : option->form != FORM_SWITCH;

		if (!option->flag)
			continue;
		*next++ = (struct option){ option->flag, takes, NULL, FIRST_ROW + (int)row };
		all = stpcpy(stpcpy(all, all == flags->all ? "--" : ", --"), option->flag);
		if (option->letter)
			*letter++ = option->letter;
		if (option->letter && takes)
			*letter++ = ':';
	}
}

static const struct option_row *option_of(int code)
{
	for (size_t row = 0; code && row < option_count; row++)
		if (code == options[row].letter || code == FIRST_ROW + (int)row)
			return &options[row];
	return NULL;
}

static bool parse_flags(struct config *config, int argc, char **argv)
{
	struct flags flags = { 0 };
	char name[64], error[MESSAGE_SIZE];

	list_flags(&flags);
	for (int code; (code = getopt_long(argc, argv, flags.letters, flags.longs, NULL)) != -1;) {
		const struct option_row *option =
			option_of(code == '?' || code == ':' ? optopt : code);

		if (!option) {
			snprintf(name, sizeof(name), "-%c", optopt);
			return complain("unknown or ambiguous option \"%s\"; expected one of %s",
					optopt ? name : argv[optind - 1], flags.all);
		}
		if (code == ':')
			return complain("--%s needs a value; expected %s", option->flag,
					option_allowed(option));
		if (code == '?')
			return complain("--%s takes no value, but was given as \"%s\"",
					option->flag, argv[optind - 1]);
		snprintf(name, sizeof(name), "--%s", option->flag);
		if (option_set(config, option, name, option->form == FORM_SWITCH ? NULL : optarg,
			       error))
			return complain("%s", error);
	}
	return true;
}

static void list_formats(char text[MESSAGE_SIZE])
{
	for (size_t i = 0; i < LENGTH(formats); i++)
		text = stpcpy(stpcpy(text, !i			     ? ""
					   : i + 1 < LENGTH(formats) ? ", "
								     : " or "),
			      formats[i].name);
}

static bool choose_format(struct args *args)
{
	const struct config *config = &args->config;
	char names[MESSAGE_SIZE];

	for (size_t i = 0; i < LENGTH(formats) && !args->format; i++)
		if (!config->format || strcasecmp(config->format, formats[i].name) == 0)
			args->format = &formats[i];
	list_formats(names);
	if (!args->format)
		return complain("--format: bad value \"%s\": expected %s", config->format, names);
	if (config->list_qps && !args->format->detailed)
		return complain("--qps does not go with --format %s; expected table or json",
				args->format->name);
	if (config->check)
		args->format = &check;
	return true;
}

static bool parse_operands(struct args *args, int count, char **operands)
{
	bool is_putval = args->format->write == write_putval;
	const char *interval = count ? operands[0] : is_putval ? getenv("COLLECTD_INTERVAL") : NULL;
	char error[MESSAGE_SIZE];

	if (count > 2)
		return complain("\"%s\" is one argument too many; expected [INTERVAL [COUNT]]",
				operands[2]);
	args->count = SIZE_MAX;
	if ((interval && option_parse_interval(count ? "INTERVAL" : "COLLECTD_INTERVAL", interval,
					       &args->config.interval_ns, error)) ||
	    (count > 1 && option_parse_count("COUNT", operands[1], &args->count, error)))
		return complain("%s", error);
	args->is_single = !interval || args->config.check;
	if (args->is_single)
		args->count = 1;
	return true;
}

static bool check_root(const char *root)
{
	struct stat status;

	if (!root || (stat(root, &status) == 0 && S_ISDIR(status.st_mode)))
		return true;
	return complain(
		"--root: bad value \"%s\": there is no such folder; expected one that holds sys/",
		root);
}

bool args_parse(struct args *args, int argc, char **argv)
{
	struct config *config = &args->config;

	if (!parse_flags(config, argc, argv))
		return false;
	if (config->help || config->version)
		return true;
	if (!choose_format(args) || !parse_operands(args, argc - optind, argv + optind) ||
	    !check_root(config->root))
		return false;
	config_finish(config, args->format->detailed);
	return true;
}

static void put_option(struct buffer *out, const struct option_row *option)
{
	const char *argument = option->argument ? option->argument : "";
	char line[128], letter[] = { '-', option->letter, ',', '\0' };
	int length = snprintf(line, sizeof(line),
			      option->form == FORM_OPTIONAL ? "  %3s --%s[=%s]" : "  %3s --%s %s",
			      option->letter ? letter : "", option->flag, argument);

	put(out, line);
	put_spaces(out, length < HELP_COLUMN ? (size_t)(HELP_COLUMN - length) : 1);
	put_wrapped(out, option->help, HELP_COLUMN);
}

void write_help(struct buffer *out)
{
	char names[MESSAGE_SIZE];

	put(out, "Usage: rdmastat [OPTIONS] [INTERVAL [COUNT]]\n"
		 "Shows the traffic and health of RDMA ports, and the processes that use them.\n"
		 "One report without INTERVAL; until stopped without COUNT.\n\n");
	for (size_t row = 0; row < option_count; row++)
		if (options[row].flag)
			put_option(out, &options[row]);
	list_formats(names);
	put(out, "\nFORMAT is ");
	put(out, names);
	put(out, ".\nTimes are seconds (0.5), or carry a unit (500ms, 2s, 1m).\n"
		 "Options that take a PATTERN or a KEY can be repeated.\n\n"
		 "Examples:\n"
		 "  rdmastat 1                          a table every second\n"
		 "  rdmastat -g job 5                   by Slurm job\n"
		 "  rdmastat -d mlx5_0:1 -m '*err*' 1   one port's error counters\n"
		 "  rdmastat --peak-interval 20ms 2     show bursts\n"
		 "  rdmastat -f json                    all totals, once\n"
		 "  rdmastat --check                    what this host offers\n");
}
