#include "config/pattern.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "config/regex_cost.h"

/* The colons of a character class, as in [[:digit:]], do not count. */
static bool has_colon(const char *text)
{
	for (const char *at = text; (at = strchr(at, ':')); at++)
		if (at[1] != ']' && (at == text || at[-1] != '['))
			return true;
	return false;
}

static int compile(struct pattern *pattern, char why[MESSAGE_SIZE])
{
	const char *end = strrchr(pattern->text, '/');
	char expression[PATTERN_SIZE];

	if (end - pattern->text < 2 || (end[1] && end[1] != ':')) {
		text_copy(why, MESSAGE_SIZE, "a regular expression stands between two slashes");
		return -EINVAL;
	}
	text_copy(expression, (size_t)(end - pattern->text), pattern->text + 1);

	const char *refusal = regex_refusal(expression);

	if (refusal) {
		text_copy(why, MESSAGE_SIZE, refusal);
		return -EINVAL;
	}

	int status = regcomp(&pattern->regex, expression, REG_EXTENDED | REG_NOSUB);

	if (status) {
		regerror(status, &pattern->regex, why, MESSAGE_SIZE);
		return -EINVAL;
	}
	pattern->is_regex = true;
	pattern->port_glob = end[1] ? end + 2 : NULL;
	return 0;
}

static void pattern_free(struct pattern *pattern)
{
	if (pattern->is_regex)
		regfree(&pattern->regex);
	free(pattern);
}

int patterns_add(struct patterns *list, const char *text, char why[MESSAGE_SIZE])
{
	size_t size = strlen(text) + 1;

	if (size > PATTERN_SIZE || list->count >= LIMIT_PATTERNS) {
		snprintf(why, MESSAGE_SIZE, "the limit is %d patterns of %d bytes", LIMIT_PATTERNS,
			 PATTERN_SIZE - 1);
		return -EINVAL;
	}

	struct pattern *pattern = calloc(1, sizeof(*pattern) + size);

	if (!pattern)
		return -ENOMEM;
	memcpy(pattern->text, text, size);
	if (has_colon(text))
		pattern->port_mark = ':';
	else if (*text != '/' && strchr(text, '/'))
		pattern->port_mark = '/'; /* as iproute2 writes a port */

	int err = text[0] == '/' ? compile(pattern, why) : 0;

	if (!err)
		err = vec_add(list, pattern);
	if (err)
		pattern_free(pattern);
	return err;
}

static bool matches(const struct pattern *pattern, const char *name)
{
	if (pattern->is_regex)
		return regexec(&pattern->regex, name, 0, NULL, 0) == 0;
	return fnmatch(pattern->text, name, 0) == 0;
}

static bool matches_port(const struct pattern *pattern, const char *device, const char *port)
{
	char both[DEVICE_NAME_SIZE + NUMBER_SIZE];

	if (pattern->port_glob)
		return matches(pattern, device) && fnmatch(pattern->port_glob, port, 0) == 0;
	snprintf(both, sizeof(both), "%s%c%s", device, pattern->port_mark, port);
	return matches(pattern, both);
}

/* Tries every pattern, even after a match, so that each knows whether it is of any use. */
static bool match_all(const struct patterns *list, const char *name, const char *port)
{
	bool any = false;

	vec_each(item, list) {
		struct pattern *pattern = *item;

		if ((!pattern->port_glob && matches(pattern, name)) ||
		    (port && pattern->port_mark && matches_port(pattern, name, port))) {
			atomic_store_explicit(&pattern->matched, true, memory_order_relaxed);
			any = true;
		}
	}
	return any;
}

bool patterns_match(const struct patterns *list, const char *name)
{
	return match_all(list, name, NULL);
}

bool patterns_match_port(const struct patterns *list, const char *device, unsigned port)
{
	char number[NUMBER_SIZE];

	text_put_u64(number, port);
	return match_all(list, device, number);
}

bool patterns_name_ports(const struct patterns *list)
{
	vec_each(item, list)
		if ((*item)->port_mark)
			return true;
	return false;
}

void patterns_cut(struct patterns *list, size_t count)
{
	while (list->count > count)
		pattern_free(list->at[--list->count]);
}

void patterns_free(struct patterns *list)
{
	patterns_cut(list, 0);
	vec_free(list);
}
