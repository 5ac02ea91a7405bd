#include "view/name_list.h"

#include <ctype.h>

#include "snapshot.h"

/* A name that ends in a number. Leading zeros belong to the stem, so that nothing is lost. */
struct numbered {
	size_t stem_length;
	uint64_t number;
};

static bool split(const char *name, struct numbered *out)
{
	size_t length = strlen(name);

	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	while (name[length] == '0' && name[length + 1])
		length++;
	out->stem_length = length;
	return text_to_u64(name + length, &out->number);
}

/* How many names from the first on differ only in their number. At least 1. */
static size_t count_alike(const char *const *names, size_t count)
{
	struct numbered first, next;
	size_t alike = 1;

	while (alike < count && split(names[0], &first) && split(names[alike], &next) &&
	       next.stem_length == first.stem_length &&
	       memcmp(names[0], names[alike], first.stem_length) == 0)
		alike++;
	return alike;
}

static struct numbered parts_of(const char *name)
{
	struct numbered parts = { 0 };

	split(name, &parts);
	return parts;
}

static void put_ranges(struct buffer *out, const char *const *names, size_t count)
{
	put_bytes(out, names[0], parts_of(names[0]).stem_length);
	for (size_t first = 0, last = 0; first < count; first = ++last) {
		while (last + 1 < count &&
		       parts_of(names[last + 1]).number == parts_of(names[last]).number + 1)
			last++;
		put_char(out, first ? ',' : '[');
		put_u64(out, parts_of(names[first]).number);
		if (last > first) {
			put_char(out, '-');
			put_u64(out, parts_of(names[last]).number);
		}
	}
	put_char(out, ']');
}

void put_name_list(struct buffer *out, const char *const *names, size_t count)
{
	for (size_t i = 0, alike; i < count; i += alike) {
		alike = count_alike(names + i, count - i);
		put(out, i ? ", " : "");
		if (alike > 1)
			put_ranges(out, names + i, alike);
		else
			put(out, names[i]);
	}
}
