#include "kernel/gpud_reply.h"

#include <string.h>

#include "base/text.h"

/* Exact in a double, and far from overflow when sums are subtracted or KiB become bytes. */
#define LARGEST_FIELD (INT64_C(1) << 53)

static bool take_word(const char **at, char *out, size_t size)
{
	size_t length = 0;

	text_skip_blanks(at);
	while ((*at)[length] > ' ' && (*at)[length] <= '~' && (*at)[length] != '@')
		length++;
	text_copy(out, length < size ? length + 1 : size, *at);
	*at += length;
	return length;
}

static bool take_field(const char **at, int64_t largest, int64_t *out)
{
	text_skip_blanks(at);
	return text_take_i64(at, out) && *out >= -1 && *out <= largest && strchr(" @#", **at);
}

static bool take_number(const char **at, int64_t *out)
{
	return take_field(at, LARGEST_FIELD, out);
}

static bool take_percent(const char **at, int64_t *out)
{
	return take_field(at, 100, out);
}

int gpud_parse_types(const char *text, struct gpud_types *out)
{
	uint64_t count;

	out->count = 0;
	if (!text_take_u64(&text, &count) || count > LIMIT_GPUS)
		return -EBADMSG;
	for (; count; count--) {
		struct gpud_type type;
		int64_t support;

		if (!text_take(&text, "@") || !take_word(&text, type.bus_id, sizeof(type.bus_id)) ||
		    !take_word(&text, type.name, sizeof(type.name)) ||
		    !take_number(&text, &support))
			return -EBADMSG;
		if (vec_add(out, type))
			return -ENOMEM;
	}
	return *text ? -EBADMSG : 0;
}

static bool take_gpu(const char **at, struct gpud_use *out)
{
	int64_t used_sum;

	return take_percent(at, &out->busy_percent) &&
	       take_percent(at, &out->memory_busy_percent) && take_number(at, &out->total_kib) &&
	       take_number(at, &out->used_kib) && take_number(at, &out->samples) &&
	       take_number(at, &out->busy_sum) && take_number(at, &out->memory_busy_sum) &&
	       take_number(at, &used_sum);
}

static bool take_process(const char **at, unsigned version, struct gpud_use *out)
{
	int64_t pid, unused;
	char type[2];

	if (!take_field(at, INT32_MAX, &pid) || pid <= 0)
		return false;
	out->pid = (uint32_t)pid;

	bool read = version == 1 ? take_percent(at, &out->busy_percent) &&
					   take_percent(at, &out->memory_busy_percent) &&
					   take_number(at, &unused)
				 : take_word(at, type, sizeof(type)) &&
					   take_number(at, &out->busy_sum) &&
					   take_number(at, &out->memory_busy_sum);

	return read && take_number(at, &out->used_kib) && take_number(at, &unused) &&
	       take_number(at, &out->samples);
}

int gpud_parse_uses(const char *text, unsigned version, size_t gpus, struct gpud_uses *out)
{
	out->count = 0;
	for (uint32_t gpu = 0; gpu < gpus; gpu++) {
		const struct gpud_use unknown = { -1, -1, -1, -1, -1, -1, -1, gpu, 0 };
		struct gpud_use use = unknown;

		if (!text_take(&text, "@") || !take_gpu(&text, &use))
			return -EBADMSG;
		if (vec_add(out, use))
			return -ENOMEM;
		while (text_take(&text, "#")) {
			/* A process that left is listed under the first GPU, whichever it used. */
			bool active = text_take(&text, "A ");

			use = unknown;
			if ((!active && !text_take(&text, "E ")) ||
			    !take_process(&text, version, &use))
				return -EBADMSG;
			if (active && vec_add(out, use))
				return -ENOMEM;
		}
	}
	return *text ? -EBADMSG : 0;
}
