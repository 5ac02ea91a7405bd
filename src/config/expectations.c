#include "config/expectations.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define GIGA UINT64_C(1000000000)
#define FASTEST_BPS (100000 * GIGA)

static bool take_any(const char **at, const char *const *words)
{
	text_skip_blanks(at);
	for (; *words; words++) {
		if (strncasecmp(*at, *words, strlen(*words)) == 0) {
			*at += strlen(*words);
			text_skip_blanks(at);
			return true;
		}
	}
	return false;
}

static bool take_expectation(const char **at, struct expectation *out)
{
	static const char *const times[] = { "x", "\xc3\x97" /* the multiplication sign */, NULL };
	static const char *const units[] = { "Gb/sec", "Gbit/s", "Gb/s", "Gbps", "Gb", "G", NULL };
	uint64_t ports;

	*out = (struct expectation){ 0 };
	if (!text_take_u64(at, &ports) || ports > (uint64_t)LIMIT_DEVICES * LIMIT_PORTS)
		return false;
	out->ports = (size_t)ports;
	if (!take_any(at, times))
		return true;
	if (!ports || !text_take_decimal(at, GIGA, &out->speed_bps))
		return false;
	/* Without a unit, "1x2,5" would be two values where a decimal comma was meant. */
	return (take_any(at, units) || !**at) && out->speed_bps && out->speed_bps <= FASTEST_BPS;
}

/* Equal speeds add up, since each needs ports of its own. */
static bool insert(struct expectations *list, struct expectation added)
{
	size_t place = 0;

	while (place < list->count && list->at[place].speed_bps > added.speed_bps)
		place++;
	if (place < list->count && list->at[place].speed_bps == added.speed_bps) {
		list->at[place].ports += added.ports;
		return true;
	}
	if (list->count == LIMIT_EXPECTATIONS)
		return false;
	memmove(&list->at[place + 1], &list->at[place], (list->count++ - place) * sizeof(added));
	list->at[place] = added;
	return true;
}

int expectations_add(struct expectations *list, const char *text, char why[MESSAGE_SIZE])
{
	static const char *const comma[] = { ",", NULL };
	struct expectations longer = *list;
	struct expectation added;

	do {
		if (!take_expectation(&text, &added))
			return -EINVAL;
		if (!insert(&longer, added)) {
			snprintf(why, MESSAGE_SIZE, "the limit is %d speeds", LIMIT_EXPECTATIONS);
			return -EINVAL;
		}
	} while (take_any(&text, comma));
	if (*text)
		return -EINVAL;
	*list = longer;
	return 0;
}
