#include "since/since_text.h"

#include <inttypes.h>
#include <stdio.h>

#define FIRST_WORD "rdmastat-since "
#define LAST_WORD "end "

enum field_type {
	FIELD_BOOL,
	FIELD_U32,
	FIELD_U64, /* an array of them is a list with commas */
	FIELD_TEXT
};

/* A table of these ends in one without a name. */
struct field {
	const char *name;
	enum field_type type;
	size_t offset, size;
};

#define FIELD(name, type, member)                                                                  \
	{                                                                                          \
		name, FIELD_##type, offsetof(OF, member), sizeof(((OF *)NULL)->member)             \
	}
/* NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot stand in them */
#define HISTORY(name, member)                                                                      \
	FIELD(name ".read", U64, member.read_ns), FIELD(name ".total", U64, member.total),         \
		FIELD(name ".origin", U64, member.origin),                                         \
		FIELD(name ".rose", U64, member.rose_ns),                                          \
		FIELD(name ".hour", U64, member.in_an_hour),                                       \
		FIELD(name ".from", U64, member.step_from_ns),                                     \
		FIELD(name ".rises", U64, member.step_rise)
/* NOLINTEND(bugprone-macro-parentheses) */

#define OF struct since
static const struct field run_fields[] = {
	FIELD("boot", TEXT, boot_id),
	FIELD("time", U64, time_ns),
	FIELD("epoch", U64, epoch_ns),
	{ 0 },
};
#undef OF

#define OF struct adapter_record
static const struct field adapter_fields[] = {
	FIELD("name", TEXT, name),
	FIELD("id", TEXT, id),
	FIELD("pci", BOOL, has_pci),
	FIELD("identified", BOOL, is_identified),
	FIELD("virtual", BOOL, is_virtual),
	FIELD("software", BOOL, is_software),
	FIELD("registration", U64, registration),
	FIELD("model", U64, model),
	FIELD("seen", U64, seen_ns),
	FIELD("gone", U64, gone_ns),
	FIELD("spanning", U64, spanning_ns),
	FIELD("jobs", TEXT, jobs),
	HISTORY("correctable", correctable),
	HISTORY("uncorrectable", uncorrectable),
	{ 0 },
};
#undef OF

#define OF struct port_record
static const struct field port_fields[] = {
	FIELD("number", U64, number),
	FIELD("ethernet", BOOL, is_ethernet),
	FIELD("bond", BOOL, is_bond),
	FIELD("netdev_speed", BOOL, has_netdev_speed),
	FIELD("was_up", BOOL, was_up),
	FIELD("was_down", BOOL, was_down),
	FIELD("best_bps", U64, best_bps),
	FIELD("previous_best_bps", U64, previous_best_bps),
	FIELD("pausing", U64, pausing_ns),
	FIELD("has_gid", BOOL, has_first_gid),
	FIELD("gid_is_ipv4", BOOL, first_gid_is_ipv4),
	FIELD("gid_index", U32, first_gid_index),
	HISTORY("link_downs", link_downs),
	HISTORY("symbol_errors", symbol_errors),
	HISTORY("damaged", damaged),
	HISTORY("recoveries", recoveries),
	HISTORY("pause_storms", pause_storms),
	{ 0 },
};
#undef OF

#define OF struct since_counter
static const struct field counter_fields[] = {
	FIELD("key", U64, key),
	FIELD("total", U64, total),
	FIELD("origin", U64, origin),
	FIELD("time", U64, time_ns),
	{ 0 },
};
#undef OF

#define OF struct stuck_run
static const struct field stuck_fields[] = {
	FIELD("run", U64, key),
	FIELD("thread", U64, thread),
	{ 0 },
};
#undef OF

static void write_text(FILE *out, const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		fprintf(out, *at <= ' ' || *at > '~' || *at == '%' ? "%%%02X" : "%c", *at);
}

static void write_field(FILE *out, const struct field *field, const void *value)
{
	size_t length = field->type == FIELD_TEXT ? strlen(value) : field->size;

	while (length && !((const char *)value)[length - 1])
		length--;
	if (!length)
		return;
	fprintf(out, " %s=", field->name);
	if (field->type == FIELD_TEXT)
		write_text(out, value);
	else if (field->type == FIELD_BOOL)
		fputc('1', out);
	else if (field->type == FIELD_U32)
		fprintf(out, "%" PRIu32, *(const uint32_t *)value);
	else
		for (size_t i = 0; i * sizeof(uint64_t) < length; i++)
			fprintf(out, "%s%" PRIu64, i ? "," : "", ((const uint64_t *)value)[i]);
}

static void write_line(FILE *out, const char *kind, const struct field *fields, const void *item)
{
	fputs(kind, out);
	for (const struct field *field = fields; field->name; field++)
		write_field(out, field, (const char *)item + field->offset);
	fputc('\n', out);
}

char *since_format(const struct since *since, const struct records *records)
{
	char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	fprintf(out, FIRST_WORD "%d\n", SINCE_VERSION);
	write_line(out, "run", run_fields, since);
	vec_each(run, &since->stuck)
		write_line(out, "stuck", stuck_fields, run);
	vec_each(adapter, &records->adapters) {
		/* A function that never had a device is found again by each run. */
		if (!adapter->seen_ns)
			continue;
		write_line(out, "adapter", adapter_fields, adapter);
		vec_each(port, &adapter->ports)
			write_line(out, "port", port_fields, port);
	}
	vec_each(counter, &since->counters)
		write_line(out, "counter", counter_fields, counter);

	bool failed = fflush(out) != 0 || ferror(out) ||
		      fprintf(out, LAST_WORD "%" PRIu64 "\n", hash_bytes(text, length)) < 0;

	if (fclose(out) == 0 && !failed)
		return text;
	free(text);
	return NULL;
}

static bool take_text(const char **at, char *text, size_t size)
{
	static const char digits[] = "0123456789ABCDEF";
	size_t length = 0;

	for (; **at != ' ' && **at != '\n'; ++*at) {
		char byte = **at;

		if (byte == '%') {
			if (strspn(*at + 1, digits) < 2)
				return false;
			byte = (char)((strchr(digits, (*at)[1]) - digits) << 4 |
				      (strchr(digits, (*at)[2]) - digits));
			*at += 2;
		}
		if (!byte || length == size - 1)
			return false;
		text[length++] = byte;
	}
	text[length] = '\0';
	return true;
}

static bool take_value(const char **at, const struct field *field, void *value)
{
	uint64_t number;

	if (field->type == FIELD_TEXT)
		return take_text(at, value, field->size);
	if (field->type == FIELD_U64) {
		size_t count = 0;

		do
			if (count == field->size / sizeof(number) ||
			    !text_take_u64(at, (uint64_t *)value + count++))
				return false;
		while (text_take(at, ","));
		return true;
	}
	if (!text_take_u64(at, &number) || number > (field->type == FIELD_BOOL ? 1 : UINT32_MAX))
		return false;
	if (field->type == FIELD_BOOL)
		*(bool *)value = number;
	else
		*(uint32_t *)value = (uint32_t)number;
	return true;
}

static bool take_name(const char **at, const char *name, const char *followers)
{
	const char *rest = *at;

	if (!text_take(&rest, name) || !*rest || !strchr(followers, *rest))
		return false;
	*at = rest;
	return true;
}

/* Reads the rest of a line, which ends in a newline. */
static bool take_fields(const char *at, const struct field *fields, void *item)
{
	while (text_take(&at, " ")) {
		const struct field *field = fields;

		while (field->name && !take_name(&at, field->name, "="))
			field++;
		if (!field->name)
			at += strcspn(at, " \n");
		else if (!text_take(&at, "=") ||
			 !take_value(&at, field, (char *)item + field->offset))
			return false;
	}
	return *at == '\n';
}

static int take_adapter(const char *at, struct records *records)
{
	if (records->adapters.count >= LIMIT_DEVICES + LIMIT_ABSENT_ADAPTERS)
		return -EBADMSG;

	struct adapter_record *adapter = table_get(&records->adapters, ++records->last_serial);

	if (!adapter)
		return -ENOMEM;
	return take_fields(at, adapter_fields, adapter) && *adapter->name && adapter->seen_ns
		       ? 0
		       : -EBADMSG;
}

static int take_port(const char *at, struct records *records)
{
	struct adapter_record *adapter =
		records->adapters.count ? vec_last(&records->adapters) : NULL;
	struct port_record port = { 0 }, *place;

	if (!adapter || adapter->ports.count > LIMIT_PORTS ||
	    !take_fields(at, port_fields, &port) || port.number > UINT32_MAX)
		return -EBADMSG;
	if (!(place = table_get(&adapter->ports, port.number)))
		return -ENOMEM;
	*place = port;
	return 0;
}

static int take_counter(const char *at, struct since *since)
{
	struct since_counter counter = { 0 }, *place;

	if (!take_fields(at, counter_fields, &counter))
		return -EBADMSG;
	if (!(place = table_get(&since->counters, counter.key)))
		return -ENOMEM;
	*place = counter;
	return 0;
}

static int take_line(const char *at, struct since *since, struct records *records)
{
	struct stuck_run run = { 0 };

	if (take_name(&at, "counter", " \n"))
		return take_counter(at, since);
	if (take_name(&at, "port", " \n"))
		return take_port(at, records);
	if (take_name(&at, "adapter", " \n"))
		return take_adapter(at, records);
	if (take_name(&at, "stuck", " \n"))
		return take_fields(at, stuck_fields, &run) ? vec_add(&since->stuck, run) : -EBADMSG;
	if (take_name(&at, "run", " \n"))
		return take_fields(at, run_fields, since) ? 0 : -EBADMSG;
	return 0;
}

/* Where the last line starts, if that has the right hash; else NULL. */
static const char *find_end(const char *text)
{
	const char *newline = memrchr(text, '\n', strlen(text) - 1);
	const char *end = newline ? newline + 1 : text, *at = end;
	uint64_t hash;

	return text_take(&at, LAST_WORD) && text_take_u64(&at, &hash) && strcmp(at, "\n") == 0 &&
			       hash == hash_bytes(text, (size_t)(end - text))
		       ? end
		       : NULL;
}

int since_parse(const char *text, struct since *since, struct records *records)
{
	const char *at = text, *end;
	uint64_t version;
	int err = 0;

	if (!text_take(&at, FIRST_WORD) || !text_take_u64(&at, &version))
		return -EBADMSG;
	if (version > SINCE_VERSION)
		return -EPROTONOSUPPORT;
	if (!version || !text_take(&at, "\n") || !(end = find_end(text)))
		return -EBADMSG;
	for (; !err && at < end; at = strchr(at, '\n') + 1)
		err = take_line(at, since, records);
	if (!err && since->time_ns && since->epoch_ns)
		return 0;
	since_free(since);
	records_free(records);
	return err ? err : -EBADMSG;
}
