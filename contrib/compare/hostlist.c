#include "hostlist.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "bounds.h"
#include "complaint.h"
#include "view/name_list.h"

#define SEPARATORS ", \t\r\n"
#define TOO_MANY_HOSTS "it has more than " DIGITS(MOST_NODES) " hosts"

struct range {
	uint64_t first, last;
	int width; /* that of the first number, so "08-10" keeps its zeros */
};

NAMED_VEC(ranges, struct range);

/* Takes "1-3,7]". */
static const char *take_ranges(const char **cursor, struct ranges *ranges)
{
	do {
		const char *digits = *cursor;
		struct range range;

		if (!text_take_u64(cursor, &range.first))
			return "expected a number in the brackets";
		range.width = (int)(*cursor - digits);
		range.last = range.first;
		if (text_take(cursor, "-") && !text_take_u64(cursor, &range.last))
			return "expected a number after the dash";
		if (range.last < range.first)
			return "a range runs backwards";
		must_add(ranges, range);
	} while (text_take(cursor, ","));
	return text_take(cursor, "]") ? NULL : "expected a comma or a closing bracket";
}

/* Replaces each stem with all that @text and a number of @ranges make of it. */
static const char *extend(struct name_set *stems, const char *text, size_t length,
			  const struct ranges *ranges, struct arena *arena)
{
	struct name_set names = { 0 };
	const char *fault = NULL;

	vec_each(stem, stems) {
		vec_each(range, ranges) {
			for (uint64_t step = 0; !fault && step <= range->last - range->first;
			     step++) {
				char name[HOST_SIZE];

				/* With no digits asked for, the number 0 prints as nothing. */
				if (snprintf(name, sizeof(name), "%s%.*s%.*" PRIu64, *stem,
					     (int)length, text, range->width,
					     range->first + step) >= HOST_SIZE)
					fault = "a name is too long";
				else if (names.count == MOST_NODES)
					fault = TOO_MANY_HOSTS;
				else
					must_add(&names, arena_text(arena, name));
			}
		}
	}
	vec_free(stems);
	*stems = names;
	return fault;
}

/* Takes what stands between two commas that are outside brackets. */
static const char *take_pattern(const char **cursor, struct name_set *names, struct arena *arena)
{
	const char *fault = NULL;

	must_add(names, "");
	while (!fault && !strchr(SEPARATORS, **cursor)) {
		const char *text = *cursor;
		size_t length = strcspn(text, "[]" SEPARATORS);
		struct ranges ranges = { 0 };

		*cursor += length;
		if (text_take(cursor, "["))
			fault = take_ranges(cursor, &ranges);
		else if (**cursor == ']')
			fault = "a bracket closes that was not opened";
		else
			must_add(&ranges, (struct range){ 0 });
		if (!fault)
			fault = extend(names, text, length, &ranges, arena);
		vec_free(&ranges);
	}
	return fault;
}

const char *hostlist_expand(const char *list, struct name_set *hosts, struct arena *arena)
{
	const char *fault = list[strspn(list, SEPARATORS)] ? NULL : "it names no host";

	while (!fault && *(list += strspn(list, SEPARATORS))) {
		struct name_set names = { 0 };

		fault = take_pattern(&list, &names, arena);
		if (!fault && hosts->count + names.count > MOST_NODES)
			fault = TOO_MANY_HOSTS;
		for (size_t i = 0; !fault && i < names.count; i++)
			must_add(hosts, names.at[i]);
		vec_free(&names);
	}
	need_memory(!arena->failed);
	return fault;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void name_set_sort(struct name_set *names)
{
	size_t kept = 0;

	vec_sort(names, compare_names);
	vec_each(name, names)
		if (!kept || strcmp(names->at[kept - 1], *name) != 0)
			names->at[kept++] = *name;
	names->count = kept;
}

bool name_set_has(const struct name_set *names, const char *name)
{
	return names->count && bsearch(&name, names->at, names->count, sizeof(name), compare_names);
}

const char *hostlist_fold(struct name_set *names, struct arena *arena)
{
	struct buffer list = { 0 };

	name_set_sort(names);
	for (size_t done = 0; done < names->count;) {
		put(&list, done ? "," : "");
		done += put_name_run(&list, names->at + done, names->count - done);
	}
	put_char(&list, '\0');
	need_memory(!list.failed);

	const char *text = arena_text(arena, list.bytes);

	buffer_free(&list);
	return text;
}
