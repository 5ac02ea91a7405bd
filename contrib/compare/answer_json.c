/* The answer for programs: one object on one line. */
#include "answer.h"
#include "base/text.h"
#include "escape.h"

static const char *const conclusions[] = { [CONCLUSION_NONE] = "none",
					   [CONCLUSION_NODE] = "node",
					   [CONCLUSION_FABRIC] = "fabric",
					   [CONCLUSION_UNKNOWN] = "unknown" };

/* Puts a comma unless this is the first in its brackets, and then @key if there is one. */
static void begin(struct buffer *out, const char *key)
{
	if (out->length && !strchr("[{", out->bytes[out->length - 1]))
		put_char(out, ',');
	if (key) {
		put_json_string(out, key);
		put_char(out, ':');
	}
}

static void put_opening(struct buffer *out, const char *key, char bracket)
{
	begin(out, key);
	put_char(out, bracket);
}

/* These two leave out what is NULL. */
static void put_text(struct buffer *out, const char *key, const char *text)
{
	if (text) {
		begin(out, key);
		put_json_string(out, text);
	}
}

static void put_fact(struct buffer *out, const char *key, enum fact fact, const char *value)
{
	uint64_t number;

	if (value && fact_is_number(fact) && text_to_u64(value, &number)) {
		begin(out, key);
		put_u64(out, number);
	} else {
		put_text(out, key, value);
	}
}

static void put_hosts(struct buffer *out, const char *key, const struct mentions *mentions)
{
	put_opening(out, key, '[');
	vec_each(mention, mentions)
		put_text(out, NULL, mention->host);
	put_char(out, ']');
}

static void put_names(struct buffer *out, const char *key, struct name_set *names)
{
	name_set_sort(names);
	put_opening(out, key, '[');
	vec_each(name, names)
		put_text(out, NULL, *name);
	put_char(out, ']');
}

static void put_suspect(struct buffer *out, struct answer *answer, const struct suspect *suspect)
{
	put_opening(out, NULL, '{');
	put_text(out, "host", suspect->host);
	put_text(out, "device", suspect->device);
	put_fact(out, "port", FACT_PORT, suspect->port);
	put_text(out, "reason", suspect->reason);
	put_text(out, "text", suspect_text(answer, suspect));
	put_char(out, '}');
}

static void put_difference(struct buffer *out, struct difference *difference)
{
	put_opening(out, NULL, '{');
	put_text(out, "setting", difference->name);
	put_fact(out, "usual", difference->setting, difference->usual);
	if (!difference->usual)
		put(out, ",\"usual\":null");
	put_fact(out, "value", difference->setting, difference->value);
	put_names(out, "hosts", &difference->hosts);
	put_char(out, '}');
}

static void put_remark(struct buffer *out, const struct mention *remark)
{
	put_opening(out, NULL, '{');
	put_text(out, "topic", remark->topic);
	put_text(out, "host", remark->host);
	put_text(out, "text", remark->text);
	put_char(out, '}');
}

void answer_put_json(struct buffer *out, struct answer *answer)
{
	struct clues *found = &answer->found;

	put(out, "{\"nodes\":");
	put_u64(out, answer->nodes);
	put_text(out, "answer", conclusions[answer->conclusion]);
	put_text(out, "text", answer->text);
	put_opening(out, "suspects", '[');
	vec_each(suspect, &found->suspects)
		put_suspect(out, answer, suspect);
	put_char(out, ']');
	put_hosts(out, "victims", &found->victims);
	put_opening(out, "differences", '[');
	vec_each(difference, &found->differences)
		put_difference(out, difference);
	put_char(out, ']');
	put_hosts(out, "unknown", &found->unknown);
	put_opening(out, "remarks", '[');
	vec_each(remark, &found->remarks)
		put_remark(out, remark);
	put(out, "]}\n");
}
