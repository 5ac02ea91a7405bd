#include "report_parser.h"

#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/limits.h"
#include "base/text.h"
#include "bounds.h"
#include "complaint.h"

/* What a pair of brackets holds. */
enum place {
	IN_OTHER, /* nothing that is kept */
	IN_REPORT,
	IN_PORTS,
	IN_DEVICES,
	IN_FINDINGS,
	IN_PART,
	IN_GAUGES,
	IN_COUNTERS,
	IN_RISES,
	IN_FINDING,
	IN_BLAME,
};

/* Where the value of the last key goes. At most one is set. */
struct target {
	const char **text;
	double *number;
	bool *flag;
	enum place place;
};

struct report_parser {
	yajl_handle yajl;
	struct node *node;
	struct part *part; /* the port, device or host that is being read */
	struct target target;
	enum place places[MOST_DEPTH + 1];
	size_t depth;
	size_t bytes;
	unsigned pieces_without_value;
	const char *fault;
	bool has_ended;
};

struct key {
	const char *bytes;
	size_t length;
};

static bool key_is(struct key key, const char *name)
{
	return key.length == strlen(name) && memcmp(key.bytes, name, key.length) == 0;
}

/* The key's position among @count names, or @count. */
static size_t find_key(struct key key, const struct metric *const *names, size_t count)
{
	size_t at = 0;

	while (at < count && (names[at]->name_length != key.length ||
			      memcmp(names[at]->name, key.bytes, key.length) != 0))
		at++;
	return at;
}

struct named_target {
	const char *name;
	struct target target;
};

static struct target choose(struct key key, const struct named_target *choices, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (key_is(key, choices[i].name))
			return choices[i].target;
	return (struct target){ 0 };
}

static struct target target_in_report(struct node *node, struct key key)
{
	const struct named_target choices[] = {
		{ "host", { .text = &node->name } },	   { "time", { .number = &node->time_s } },
		{ "since", { .number = &node->since_s } }, { "ports", { .place = IN_PORTS } },
		{ "devices", { .place = IN_DEVICES } },	   { "findings", { .place = IN_FINDINGS } },
		{ "blame", { .place = IN_BLAME } },	   { "system", { .place = IN_PART } },
	};

	return choose(key, choices, LENGTH(choices));
}

static struct target target_in_finding(struct node_finding *finding, struct key key)
{
	const struct named_target choices[] = {
		{ "rule", { .text = &finding->rule } },
		{ "severity", { .text = &finding->severity } },
		{ "device", { .text = &finding->device } },
		{ "port", { .text = &finding->port } },
		{ "text", { .text = &finding->text } },
		{ "summary", { .text = &finding->summary } },
		{ "slot", { .text = &finding->slot } },
		{ "port_guid", { .text = &finding->port_guid } },
		{ "began", { .number = &finding->began_s } },
		{ "older", { .flag = &finding->is_older } },
		{ "harms_job", { .flag = &finding->harms_job } },
	};

	return choose(key, choices, LENGTH(choices));
}

static struct target target_in_blame(struct node *node, struct key key)
{
	const struct named_target choices[] = { { "verdict", { .text = &node->blame } },
						{ "evidence", { .text = &node->evidence } } };

	return choose(key, choices, LENGTH(choices));
}

static struct target target_in_part(struct part *part, struct key key)
{
	static const struct named_target sections[] = { { "gauges", { .place = IN_GAUGES } },
							{ "counters", { .place = IN_COUNTERS } },
							{ "rises", { .place = IN_RISES } } };
	size_t fact = find_key(key, fact_keys, FACTS);

	return fact < FACTS ? (struct target){ .text = &part->facts[fact] }
			    : choose(key, sections, LENGTH(sections));
}

static struct target target_in_counters(double counts[TALLIES], struct key key)
{
	size_t tally = find_key(key, tally_keys, TALLIES);

	return (struct target){ .number = tally < TALLIES ? &counts[tally] : NULL };
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
	struct report_parser *self = context;
	struct key key = { (const char *)bytes, length };

	switch (self->places[self->depth]) {
	case IN_REPORT:
		self->part = &self->node->host;
		self->target = target_in_report(self->node, key);
		break;
	case IN_PART:
	case IN_GAUGES:
		self->target = target_in_part(self->part, key);
		break;
	case IN_COUNTERS:
		self->target = target_in_counters(self->part->totals, key);
		break;
	case IN_RISES:
		self->target = target_in_counters(self->part->rises, key);
		break;
	case IN_FINDING:
		self->target = target_in_finding(vec_last(&self->node->findings), key);
		break;
	case IN_BLAME:
		self->target = target_in_blame(self->node, key);
		break;
	default:
		break;
	}
	return true;
}

/* Each value uses up its key's target. */
static struct target take_target(struct report_parser *self)
{
	struct target target = self->target;

	self->target = (struct target){ 0 };
	self->pieces_without_value = 0;
	return target;
}

/* Cuts a text that is longer than any that rdmastat writes. An empty one is as good as absent. */
static void keep_text(struct node *node, const char **place, const char *bytes, size_t length)
{
	if (*place || !length)
		return;
	length = MIN(length, MESSAGE_SIZE - 1);

	char *text = must_have(arena_alloc(&node->arena, length + 1));

	for (size_t i = 0; i < length; i++)
		text[i] = (char)(bytes[i] ? bytes[i] : '?');
	text[length] = '\0';
	*place = text;
}

/* NAN for what is no reading: none is negative, or has over 64 bits. */
static double to_number(const char *bytes, size_t length)
{
	char digits[2 * NUMBER_SIZE], *end;
	uint64_t whole;

	if (!length || length >= sizeof(digits))
		return NAN;
	*(char *)mempcpy(digits, bytes, length) = '\0';
	if (text_to_u64(digits, &whole))
		return (double)whole;

	double number = strtod(digits, &end);

	return !*end && number >= 0 && number <= 0x1p64 ? number : NAN;
}

/* Some tools put numbers in quotes, to keep all their 64 bits. */
static int on_text(void *context, const unsigned char *bytes, size_t length)
{
	struct report_parser *self = context;
	struct target target = take_target(self);

	if (target.text)
		keep_text(self->node, target.text, (const char *)bytes, length);
	if (target.number)
		*target.number = to_number((const char *)bytes, length);
	return true;
}

static int on_number(void *context, const char *bytes, size_t length)
{
	struct report_parser *self = context;
	struct target target = take_target(self);
	double number = target.text || target.number ? to_number(bytes, length) : NAN;
	char digits[NUMBER_SIZE];

	if (target.number)
		*target.number = number;
	if (target.text && number < 0x1p64)
		keep_text(self->node, target.text, digits, text_put_u64(digits, (uint64_t)number));
	return true;
}

static int on_null(void *context)
{
	take_target(context);
	return true;
}

static int on_boolean(void *context, int value)
{
	struct target target = take_target(context);

	if (target.flag)
		*target.flag = value;
	return true;
}

static bool refuse(struct report_parser *self, const char *fault)
{
	self->fault = fault;
	return false;
}

static bool enter(struct report_parser *self, enum place place)
{
	const struct node *node = self->node;

	if (self->depth == MOST_DEPTH)
		return refuse(self, "is nested more than " DIGITS(MOST_DEPTH) " deep");
	if (node->ports.count > MOST_ELEMENTS || node->devices.count > MOST_ELEMENTS ||
	    node->findings.count > MOST_ELEMENTS)
		return refuse(self,
			      "has more than " DIGITS(MOST_ELEMENTS) " ports, devices or findings");
	self->places[++self->depth] = place;
	return true;
}

static bool is_array(enum place place)
{
	return place == IN_PORTS || place == IN_DEVICES || place == IN_FINDINGS;
}

static int on_array(void *context)
{
	struct report_parser *self = context;
	enum place place = take_target(self).place;

	self->node->has_ports |= place == IN_PORTS;
	self->node->has_findings |= place == IN_FINDINGS;
	return enter(self, is_array(place) ? place : IN_OTHER);
}

static int on_object(void *context)
{
	struct report_parser *self = context;
	struct node *node = self->node;
	enum place place = take_target(self).place;

	switch (self->places[self->depth]) {
	case IN_PORTS:
		must_add(&node->ports, (struct node_port){ .part = part_empty() });
		self->part = &vec_last(&node->ports)->part;
		return enter(self, IN_PART);
	case IN_DEVICES:
		must_add(&node->devices, part_empty());
		self->part = vec_last(&node->devices);
		return enter(self, IN_PART);
	case IN_FINDINGS:
		must_add(&node->findings, (struct node_finding){ .began_s = NAN });
		return enter(self, IN_FINDING);
	default:
		return enter(self, !self->depth ? IN_REPORT : is_array(place) ? IN_OTHER : place);
	}
}

/* The report's last bracket stops yajl, which would take what follows for an error. */
static int on_end(void *context)
{
	struct report_parser *self = context;

	take_target(self);
	self->has_ended = --self->depth == 0;
	return !self->has_ended;
}

/* yajl itself never checks what it allocates. */
static void *grow_memory(void *context, void *memory, size_t size)
{
	(void)context;
	return must_have(realloc(memory, size));
}

static void *take_memory(void *context, size_t size)
{
	return grow_memory(context, NULL, size);
}

static void return_memory(void *context, void *memory)
{
	(void)context;
	free(memory);
}

struct report_parser *report_parser_new(void)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_text,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};
	static yajl_alloc_funcs memory = { take_memory, grow_memory, return_memory, NULL };
	struct report_parser *self = must_have(calloc(1, sizeof(*self)));

	self->node = node_new();
	self->yajl = yajl_alloc(&callbacks, &memory, self);
	/* Bytes that are not UTF-8 are replaced where they are printed. */
	yajl_config(self->yajl, yajl_dont_validate_strings, true);
	return self;
}

void report_parser_free(struct report_parser *self)
{
	yajl_free(self->yajl);
	node_free(self->node);
	free(self);
}

struct parsed report_parser_feed(struct report_parser *self, const char *piece, size_t length)
{
	struct parsed parsed = { .length = length };

	self->bytes += length;
	if (self->bytes > MOST_REPORT_BYTES)
		refuse(self, "is larger than " DIGITS(MOST_REPORT_MIB) " MiB");
	else if (++self->pieces_without_value > MOST_LINES_OF_A_TEXT)
		refuse(self, "has a text of more than " DIGITS(MOST_LINES_OF_A_TEXT) " lines");
	else if (yajl_parse(self->yajl, (const unsigned char *)piece, length) == yajl_status_error)
		refuse(self, "is not valid JSON");
	else if (self->has_ended && !self->node->has_ports)
		refuse(self, "has no \"ports\", so it is not from rdmastat -f json");
	else if (self->has_ended && self->node->name && strlen(self->node->name) >= HOST_SIZE)
		refuse(self, "has a host name of " DIGITS(HOST_SIZE) " bytes or more");
	parsed.fault = self->fault;
	if (self->has_ended && !self->fault) {
		node_finish(self->node);
		parsed.length = yajl_get_bytes_consumed(self->yajl);
		parsed.node = self->node;
		self->node = NULL;
	}
	return parsed;
}

const char *report_parser_host(const struct report_parser *self)
{
	return self->node->name;
}
