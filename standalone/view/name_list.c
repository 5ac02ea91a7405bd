#include "view/name_list.h"

#include <ctype.h>

/* The length of what comes before a name's last digits. */
static size_t stem_length(const char *name)
{
	size_t length = strlen(name);

	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	return length;
}

/* Is @name the first @stem bytes of @first, and then a number? */
static bool has_stem(const char *name, const char *first, size_t stem)
{
	uint64_t number;

	return stem_length(name) == stem && memcmp(name, first, stem) == 0 &&
	       text_to_u64(name + stem, &number);
}

/* A range keeps its width unless it outgrows it: 10 follows 9 and 09, but not 009. */
static bool follows(const char *digits, const char *before)
{
	return strtoull(digits, NULL, 10) - 1 == strtoull(before, NULL, 10) &&
	       (strlen(digits) == strlen(before) ||
		(strlen(digits) > strlen(before) && *digits != '0'));
}

size_t put_name_run(struct buffer *out, const char *const *names, size_t count)
{
	size_t stem = stem_length(names[0]), run = 0;

	while (run < count && has_stem(names[run], names[0], stem))
		run++;
	if (run < 2) {
		put(out, names[0]);
		return 1;
	}
	put_bytes(out, names[0], stem);
	for (size_t first = 0, last = 0; first < run; first = ++last) {
		while (last + 1 < run && follows(names[last + 1] + stem, names[last] + stem))
			last++;
		put_char(out, first ? ',' : '[');
		put(out, names[first] + stem);
		if (last > first) {
			put_char(out, '-');
			put(out, names[last] + stem);
		}
	}
	put_char(out, ']');
	return run;
}

void put_name_list(struct buffer *out, const char *const *names, size_t count)
{
	for (size_t done = 0; done < count; done += put_name_run(out, names + done, count - done))
		put(out, done ? ", " : "");
}
