#include "config/values.h"

#include <string.h>
#include <strings.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/text.h"

#define SHORTEST_PEAK_INTERVAL_NS (10 * MS_NS)
#define LONGEST_TIME_NS (SECOND_NS * 3600 * 24 * 366)

/* Parsers share one signature, of which most need only a part. */
#define PARSER(name)                                                                               \
	static int name(__attribute__((unused)) struct config *config, void *field,                \
			const char *text, __attribute__((unused)) char why[MESSAGE_SIZE])

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

/* @words has a "|" between two. Returns the position of @text, in any letter case, or -EINVAL. */
static int position_in(const char *words, const char *text)
{
	for (int position = 0; *words; position++) {
		size_t length = strcspn(words, "|");

		if (is_word(words, length, text))
			return position;
		words += length + (words[length] == '|');
	}
	return -EINVAL;
}

/* Defines a parser of keywords. @value makes the field's value from the word's `position`. */
#define KEYWORDS(name, type, words, value)                                                         \
	PARSER(name)                                                                               \
	{                                                                                          \
		int position = position_in(words, text);                                           \
                                                                                                   \
		if (position >= 0)                                                                 \
			*(type *)field = (value);                                                  \
		return position < 0 ? position : 0;                                                \
	}
#define NO_AND_YES "false|true|no|yes|off|on|0|1"

KEYWORDS(parse_boolean, bool, NO_AND_YES, position % 2)
KEYWORDS(parse_choice, enum choice, NO_AND_YES, position % 2 ? YES : NO)
KEYWORDS(parse_preset, unsigned, "all|lean", position ? LEAN : 0)
KEYWORDS(parse_source, bool, "auto|sysfs", position)
KEYWORDS(parse_gpu_source, enum gpu_source, "atopgpud|nvml|amdgpu",
	 GPU_ATOPGPUD + (unsigned)position)

PARSER(parse_count)
{
	uint64_t count;

	if (!text_to_u64(text, &count) || !count || count > UINT32_MAX)
		return -EINVAL;
	*(size_t *)field = (size_t)count;
	return 0;
}

PARSER(parse_time)
{
	static const struct {
		const char *suffix;
		uint64_t ns;
	} units[] = {
		{ "", SECOND_NS },	 { "ms", MS_NS },	    { "s", SECOND_NS },
		{ "m", 60 * SECOND_NS }, { "min", 60 * SECOND_NS }, { "h", 3600 * SECOND_NS }
	};

	for (size_t i = 0; i < LENGTH(units); i++) {
		const char *rest = text;
		uint64_t ns;

		if (!text_take_decimal(&rest, units[i].ns, &ns))
			continue;
		text_skip_blanks(&rest);
		if (strcasecmp(rest, units[i].suffix) == 0 && ns >= MS_NS &&
		    ns <= LONGEST_TIME_NS) {
			*(uint64_t *)field = ns;
			return 0;
		}
	}
	if (strchr(text, ','))
		text_copy(why, MESSAGE_SIZE, "write a decimal point, not a comma");
	return -EINVAL;
}

PARSER(parse_peak_interval)
{
	bool on = true;
	uint64_t ns = 0;

	parse_boolean(config, &on, text, why);
	if (on && (parse_time(config, &ns, text, why) || ns < SHORTEST_PEAK_INTERVAL_NS))
		return -EINVAL;
	*(uint64_t *)field = ns;
	return 0;
}

PARSER(parse_text)
{
	char *copy = *text ? strdup(text) : NULL;

	if (!copy)
		return *text ? -ENOMEM : -EINVAL;
	free(*(char **)field);
	*(char **)field = copy;
	return 0;
}

PARSER(parse_gpu_address)
{
	struct address address;

	return address_parse(text, &address) ? parse_text(config, field, text, why) : -EINVAL;
}

PARSER(parse_gpu)
{
	if (parse_gpu_source(config, field, text, why) == 0)
		return 0;

	int err = parse_gpu_address(config, &config->gpu_address, text, why);

	return err ? err : parse_gpu_source(config, field, "atopgpud", why);
}

/* Some of hfi1's counters have a comma in their names, such as "RcRnrNak,32". */
static bool is_comma_of_a_name(const char *comma)
{
	return is_word(comma + 1, strcspn(comma + 1, ","), "32");
}

/* Up to a comma that is not escaped, in brackets, or part of a name. */
static size_t glob_length(const char *text)
{
	bool is_in_brackets = false;
	const char *at = text;

	for (; *at; at++) {
		if (*at == ',' && !is_in_brackets && !is_comma_of_a_name(at))
			break;
		is_in_brackets = *at == '[' || (is_in_brackets && *at != ']');
		at += *at == '\\' && at[1];
	}
	return (size_t)(at - text);
}

PARSER(parse_pattern)
{
	struct patterns *list = field;
	size_t before = list->count;
	int err = 0;

	do {
		size_t length = *text == '/' ? strlen(text) : glob_length(text);
		char one[PATTERN_SIZE + 1];

		text_copy(one, MIN(length + 1, sizeof(one)), text);
		err = length ? patterns_add(list, one, why) : -EINVAL;
		text += length + strspn(text + length, ", ");
	} while (!err && *text);
	if (err)
		patterns_cut(list, before);
	return err;
}

PARSER(parse_expectations)
{
	return expectations_add(field, text, why);
}

PARSER(parse_groupings)
{
	unsigned groupings = *(unsigned *)field;

	do {
		size_t length = strcspn(text, ", ");
		enum grouping found = 0;

		while (found < GROUPING_COUNT && !is_word(text, length, grouping_names[found]))
			found++;
		if (found < GROUPING_COUNT)
			groupings |= 1U << found;
		else if (is_word(text, length, "none"))
			groupings = 0;
		else
			return -EINVAL;
		text += length + strspn(text + length, ", ");
	} while (*text);
	*(unsigned *)field = groupings;
	config->groupings_said = true;
	return 0;
}

const struct value_type value_boolean = { "true or false", parse_boolean };
const struct value_type value_choice = { "true or false", parse_choice };
const struct value_type value_count = { "a whole number from 1 to 4294967295", parse_count };
const struct value_type value_time = {
	"seconds (0.5) or a time with a unit (500ms, 2s, 1m, 1h), from 1ms to a year", parse_time
};
const struct value_type value_peak_interval = {
	"off, seconds (0.05) or a time with a unit (50ms, 1s), at least 10ms", parse_peak_interval
};
const struct value_type value_text = { "a text that is not empty", parse_text };
const struct value_type value_gpu_address = { "HOST:PORT or @abstract-name", parse_gpu_address };
const struct value_type value_gpu_source = { "nvml, amdgpu or atopgpud", parse_gpu_source };
const struct value_type value_gpu = { "nvml, amdgpu, atopgpud, HOST:PORT or @abstract-name",
				      parse_gpu };
const struct value_type value_devices = { "DEV or DEV:PORT, as a glob or a /regex/",
					  parse_pattern };
const struct value_type value_metrics = { "a metric's name, as a glob or a /regex/",
					  parse_pattern };
const struct value_type value_findings = {
	"RULE, RULE@DEV or RULE@DEV:PORT, as a glob or a /regex/", parse_pattern
};
const struct value_type value_expectations = {
	"a number of ports (8), or of ports at a speed in Gb/s (8x400G)", parse_expectations
};
const struct value_type value_processes = { "a process's name, as a glob or a /regex/",
					    parse_pattern };
const struct value_type value_preset = { "all or lean", parse_preset };
const struct value_type value_source = { "auto or sysfs", parse_source };
const struct value_type value_groupings = { "pid, name, user, job, pod, namespace, cgroup or none",
					    parse_groupings };
