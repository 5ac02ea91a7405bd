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

#define OF struct since
static const struct field run_fields[] = {
	FIELD("boot", TEXT, boot_id),  FIELD("time", U64, time_ns),
	FIELD("epoch", U64, epoch_ns), FIELD("judged", U64, judged_ns),
	FIELD("expect", TEXT, expect), { 0 },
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
	FIELD("key_source", U32, key_source),
	FIELD("registered", U64, registered_ns),
	FIELD("registrations", U64, registrations),
	FIELD("fatal", U64, fatal_errors),
	FIELD("transient", BOOL, is_transient),
	FIELD("uverbs", BOOL, had_uverbs),
	FIELD("guid", TEXT, guid),
	FIELD("slot", TEXT, slot),
	FIELD("model", U64, model),
	FIELD("seen", U64, seen_ns),
	FIELD("gone", U64, gone_ns),
	FIELD("spanning", U64, spanning_ns),
	FIELD("jobs", TEXT, jobs),
	{ 0 },
};
#undef OF

#define OF struct port_record
static const struct field port_fields[] = {
	FIELD("number", U64, number),
	FIELD("ethernet", BOOL, is_ethernet),
	FIELD("bond", BOOL, is_bond),
	FIELD("bond_links", U32, bond_links),
	FIELD("bond_links_up", U32, bond_links_up),
	FIELD("backup_links", BOOL, has_backup_links),
	FIELD("netdev_speed", BOOL, has_netdev_speed),
	FIELD("was_up", BOOL, was_up),
	FIELD("was_down", BOOL, was_down),
	FIELD("best_bps", U64, best_bps),
	FIELD("bps", U64, speed_bps),
	FIELD("has_gid", BOOL, has_first_gid),
	FIELD("gid_is_ipv4", BOOL, first_gid_is_ipv4),
	FIELD("gid_index", U32, first_gid_index),
	FIELD("best_mtu", U32, best_mtu),
	FIELD("management", BOOL, is_management),
	FIELD("guid", TEXT, guid),
	FIELD("lid", U32, lid),
	FIELD("netdev", TEXT, netdev),
	FIELD("mac", TEXT, mac),
	{ 0 },
};
#undef OF

/* These stand on their subject's line, behind the counter's name, as in "link_downs.total". */
#define OF struct history
static const struct field history_fields[] = {
	FIELD("read", U64, read_ns),
	FIELD("total", U64, total),
	FIELD("origin", U64, origin),
	FIELD("rose", U64, rose_ns),
	FIELD("from", U64, step_from_ns),
	FIELD("rises", U64, step_rise),
	{ 0 },
};
#undef OF

#define OF struct finding_record
static const struct field finding_fields[] = {
	FIELD("severity", U32, severity),    FIELD("began", U64, began_ns),
	FIELD("seen", U64, seen_ns),	     FIELD("due", U64, due_ns),
	FIELD("critical", U64, critical_ns), FIELD("held", BOOL, is_held),
	FIELD("summary", TEXT, summary),     FIELD("problem", TEXT, problem),
	FIELD("advice", TEXT, advice),	     { 0 },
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

/* A history is stored under its counter's name, apart from these. */
static const char *stored_name(unsigned input)
{
	static const char *const names[INPUT_COUNT] = {
		[RX_ERRORS] = "damaged",
		[DEVICE_PCIE_CORRECTABLE_ERRORS] = "correctable",
		[DEVICE_PCIE_UNCORRECTABLE_ERRORS] = "uncorrectable",
		[LINK_INPUT(LINK_SYMBOL_ERROR)] = "symbol_errors",
		[LINK_INPUT(LINK_RECOVERY)] = "recoveries",
	};

	return names[input] ? names[input] : input_name(input);
}

static void write_text(FILE *out, const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		fprintf(out, *at <= ' ' || *at > '~' || *at == '%' ? "%%%02X" : "%c", *at);
}

static void write_field(FILE *out, const char *prefix, const struct field *field, const void *value)
{
	size_t length = field->type == FIELD_TEXT ? strlen(value) : field->size;

	while (length && !((const char *)value)[length - 1])
		length--;
	if (!length)
		return;
	fprintf(out, " %s%s%s=", prefix, *prefix ? "." : "", field->name);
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

static void write_fields(FILE *out, const char *prefix, const struct field *fields,
			 const void *item)
{
	for (const struct field *field = fields; field->name; field++)
		write_field(out, prefix, field, (const char *)item + field->offset);
}

/* Each line starts with the newline that ends the one before it. */
static void write_line(FILE *out, const char *kind, const struct field *fields, const void *item)
{
	fprintf(out, "\n%s", kind);
	write_fields(out, "", fields, item);
}

static void write_past(FILE *out, const struct past *past)
{
	vec_each(history, &past->histories)
		write_fields(out, stored_name((unsigned)history->input), history_fields, history);
	vec_each(finding, &past->findings) {
		fprintf(out, "\nfinding %s", rules[finding->rule].name);
		write_fields(out, "", finding_fields, finding);
	}
}

char *since_format(const struct since *since, const struct records *records)
{
	char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	fprintf(out, FIRST_WORD "%d", SINCE_VERSION);
	write_line(out, "run", run_fields, since);
	write_past(out, &records->host);
	vec_each(run, &since->stuck)
		write_line(out, "stuck", stuck_fields, run);
	vec_each(adapter, &records->adapters) {
		write_line(out, "adapter", adapter_fields, adapter);
		write_past(out, &adapter->past);
		vec_each(port, &adapter->ports) {
			write_line(out, "port", port_fields, port);
			write_past(out, &port->past);
		}
	}
	vec_each(counter, &since->counters)
		write_line(out, "counter", counter_fields, counter);

	bool failed = fputc('\n', out) < 0 || fflush(out) != 0 || ferror(out) ||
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

/* Reads a field of @item, and passes over one that is unknown. */
static bool take_field(const char **at, const struct field *field, void *item)
{
	while (field->name && !take_name(at, field->name, "="))
		field++;
	if (field->name)
		return text_take(at, "=") && take_value(at, field, (char *)item + field->offset);
	*at += strcspn(*at, " \n");
	return true;
}

static int take_history_field(const char **at, unsigned input, struct past *past)
{
	struct history *history = table_get(&past->histories, input);

	if (!history)
		return -ENOMEM;
	/* Of a rise between readings over an hour apart, 0.2.0 kept no step but an hour's share. */
	if (text_take(at, "hour=") && text_take_u64(at, history->step_rise))
		history->step_from_ns[0] = history->rose_ns - MIN(history->rose_ns, HOUR_NS);
	return take_field(at, history_fields, history) ? 0 : -EBADMSG;
}

/* Of the finding `pause`, 0.2.0 kept only when the port last paused its switch. */
static int take_pausing(const char **at, struct past *past)
{
	struct finding_record *finding = table_get(&past->findings, RULE_pause);

	if (!finding)
		return -ENOMEM;
	*finding =
		(struct finding_record){ RULE_pause, HEALTH_WARNING, .summary = "pauses its switch",
					 .problem = "paused its switch for over half the time",
					 .advice = "Check the host's load" };
	if (!text_take_u64(at, &finding->seen_ns))
		return -EBADMSG;
	finding->began_ns = finding->seen_ns;
	return 0;
}

/* The input whose history the next field belongs to, or NO_INPUT. */
static unsigned take_input(const char **at)
{
	if ((*at)[strcspn(*at, ".= \n")] == '.')
		for (unsigned input = 0; input < INPUT_COUNT; input++)
			if (input != NO_INPUT && take_name(at, stored_name(input), ".") &&
			    text_take(at, "."))
				return input;
	return NO_INPUT;
}

/* Reads the rest of a line, which ends in a newline. @past is NULL unless the item has one. */
static int take_fields(const char *at, const struct field *fields, void *item, struct past *past)
{
	int err = 0;

	while (!err && text_take(&at, " ")) {
		unsigned input = past ? take_input(&at) : NO_INPUT;

		if (input != NO_INPUT)
			err = take_history_field(&at, input, past);
		else if (past && text_take(&at, "pausing="))
			err = take_pausing(&at, past);
		else if (!take_field(&at, fields, item))
			err = -EBADMSG;
	}
	return err || *at == '\n' ? err : -EBADMSG;
}

/* To 0.2.0, which knew no key's source, every uncorrectable PCIe error was grave. */
static int take_grave_errors(struct adapter_record *adapter)
{
	const struct history *old =
		table_find(&adapter->past.histories, DEVICE_PCIE_UNCORRECTABLE_ERRORS);

	if (adapter->key_source || !old || !old->rose_ns)
		return 0;

	struct history copy = *old,
		       *grave = table_get(&adapter->past.histories, DEVICE_PCIE_GRAVE_ERRORS);

	if (!grave)
		return -ENOMEM;
	*grave = copy;
	grave->input = DEVICE_PCIE_GRAVE_ERRORS;
	grave->read_ns = 0;
	return 0;
}

static int take_adapter(const char *at, struct records *records)
{
	if (records->adapters.count >= LIMIT_DEVICES + LIMIT_ABSENT_ADAPTERS)
		return -EBADMSG;

	struct adapter_record *adapter = table_get(&records->adapters, ++records->last_serial);
	int err = adapter ? take_fields(at, adapter_fields, adapter, &adapter->past) : -ENOMEM;

	if (err)
		return err;
	if (!*adapter->name || (!adapter->seen_ns && !adapter->has_pci))
		return -EBADMSG;
	return take_grave_errors(adapter);
}

static int take_port(const char *at, struct adapter_record *adapter)
{
	uint64_t number = 0;

	if (text_take(&at, " number=") && !text_take_u64(&at, &number))
		return -EBADMSG;
	if (!adapter || adapter->ports.count > LIMIT_PORTS || number > UINT32_MAX)
		return -EBADMSG;

	struct port_record *port = table_get(&adapter->ports, number);

	/* The number is the table's key, so a second one on the line must not change it. */
	return port ? take_fields(at, port_fields + 1, port, &port->past) : -ENOMEM;
}

static int take_finding(const char *at, struct past *past)
{
	for (enum rule_id id = 0; id < RULE_COUNT; id++) {
		if (!take_name(&at, rules[id].name, " \n"))
			continue;

		struct finding_record *finding = table_get(&past->findings, id);
		int err = finding ? take_fields(at, finding_fields, finding, NULL) : -ENOMEM;

		return err || finding->severity <= HEALTH_CRITICAL ? err : -EBADMSG;
	}
	return 0;
}

static int take_counter(const char *at, struct since *since)
{
	struct since_counter counter = { 0 }, *place;

	if (take_fields(at, counter_fields, &counter, NULL))
		return -EBADMSG;
	if (!(place = table_get(&since->counters, counter.key)))
		return -ENOMEM;
	*place = counter;
	return 0;
}

/* A finding belongs to the last port, adapter or run that was read. */
static struct past *last_past(struct records *records)
{
	if (!records->adapters.count)
		return &records->host;

	struct adapter_record *adapter = vec_last(&records->adapters);

	return adapter->ports.count ? &vec_last(&adapter->ports)->past : &adapter->past;
}

static int take_line(const char *at, struct since *since, struct records *records)
{
	struct adapter_record *adapter =
		records->adapters.count ? vec_last(&records->adapters) : NULL;
	struct stuck_run run = { 0 };

	if (take_name(&at, "counter", " \n"))
		return take_counter(at, since);
	if (take_name(&at, "port", " \n"))
		return take_port(at, adapter);
	if (take_name(&at, "adapter", " \n"))
		return take_adapter(at, records);
	if (text_take(&at, "finding "))
		return take_finding(at, last_past(records));
	if (take_name(&at, "stuck", " \n"))
		return take_fields(at, stuck_fields, &run, NULL) ? -EBADMSG
								 : vec_add(&since->stuck, run);
	if (take_name(&at, "run", " \n"))
		return take_fields(at, run_fields, since, NULL);
	return 0;
}

/* Where the last line starts, if that has the right hash; else NULL. */
static const char *find_end(const char *text)
{
	const char *newline = memrchr(text, '\n', strlen(text) - 1);
	const char *end = newline ? newline + 1 : text, *at = end;
	uint64_t hash;

	if (!text_take(&at, LAST_WORD) || !text_take_u64(&at, &hash) || strcmp(at, "\n") != 0)
		return NULL;
	return hash == hash_bytes(text, (size_t)(end - text)) ? end : NULL;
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
	records->period_began_ns = records->judged_ns = MAX(since->judged_ns, since->time_ns);
	if (!err && since->time_ns && since->epoch_ns)
		return 0;
	since_free(since);
	records_free(records);
	return err ? err : -EBADMSG;
}
