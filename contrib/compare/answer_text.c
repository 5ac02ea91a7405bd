/* The answer for people: one line for all the nodes of which the same is said. */
#include "answer.h"
#include "complaint.h"
#include "escape.h"

#define LABEL_COLUMNS 11
/* A longer list of hosts pushes its own text aside, and not that of every line. */
#define MOST_HOSTS_COLUMNS 32

struct line {
	uint64_t key;
	const char *label;
	const char *text;
	const char *text_of_one; /* in its place if there is one host; may be NULL */
	struct name_set hosts;
	const char *list;
};

struct sheet {
	TABLE(struct line) lines;
	struct answer *answer;
};

/* @group keeps apart lines that say the same of different kinds of node. */
static struct line *add_line(struct sheet *sheet, const char *label, size_t group, const char *host,
			     const char *text)
{
	uint64_t key = hash_mix(hash_mix(hash_text(label), group), hash_text(text));
	struct line *line = must_have(table_get(&sheet->lines, key));

	line->label = label;
	line->text = text;
	if (host)
		must_add(&line->hosts, host);
	return line;
}

static void add_mentions(struct sheet *sheet, const char *label, const struct mentions *mentions)
{
	vec_each(mention, mentions)
		add_line(sheet, label, 0, mention->host, mention->text);
}

static const char *value_text(struct clues *found, enum fact setting, const char *value)
{
	return setting == FACT_SPEED || setting == FACT_PCIE_BANDWIDTH
		       ? bps_text(found, fact_number(value))
		       : value;
}

/* The devices are named unless all the rails have the value. */
static void add_difference_line(struct sheet *sheet, struct difference *difference)
{
	struct clues *found = &sheet->answer->found;
	enum fact setting = difference->setting;
	size_t rails = found->layout.kinds.at[difference->kind].sample->rail_count;
	bool is_on_some = difference->ports && difference->ports < rails * difference->hosts.count;
	const char *where = is_on_some ? say(found, " on %s",
					     hostlist_fold(&difference->devices, &found->arena))
				       : "";
	const char *others = difference->usual
				     ? say(found, "%zu others have %s", difference->with_usual,
					   value_text(found, setting, difference->usual))
				     : "no value has a majority";
	const char *text = say(found, "%s %s%s; %s", difference->name,
			       value_text(found, setting, difference->value), where, others);

	vec_each(host, &difference->hosts)
		add_line(sheet, "different", difference->kind, *host, text);
}

static const char *kind_text(struct clues *found, const struct node *sample)
{
	vec_each(port, &sample->ports) {
		const char *board = port->part.facts[FACT_BOARD_ID];

		if (port->model == sample->rail_model)
			return say(found, "%zu x %s", sample->rail_count,
				   board ? board : port->device);
	}
	return "no port";
}

static void add_kinds(struct sheet *sheet)
{
	struct clues *found = &sheet->answer->found;

	vec_each(kind, &found->layout.kinds) {
		const char *text =
			found->layout.kinds.count > 1 ? kind_text(found, kind->sample) : "";

		vec_each(node, &kind->nodes)
			if (!name_set_has(&sheet->answer->odd_hosts, (*node)->name))
				add_line(sheet, kind->nodes.count > 1 ? "alike" : "alone",
					 (*node)->kind, (*node)->name, text);
	}
}

static void put_padded(struct buffer *out, const char *text, size_t columns)
{
	size_t taken = put_printable(out, text, SIZE_MAX);

	put_spaces(out, columns - MIN(taken, columns));
}

static void put_lines(struct buffer *out, struct sheet *sheet)
{
	size_t hosts_columns = 0;

	vec_each(line, &sheet->lines) {
		line->list = hostlist_fold(&line->hosts, &sheet->answer->found.arena);
		if (*line->text && strlen(line->list) <= MOST_HOSTS_COLUMNS)
			hosts_columns = MAX(hosts_columns, strlen(line->list));
	}
	vec_each(line, &sheet->lines) {
		put_padded(out, line->label, LABEL_COLUMNS);
		put_padded(out, line->list, *line->list && *line->text ? hosts_columns : 0);
		put(out, *line->list && *line->text ? "  " : "");
		put_printable(out,
			      line->text_of_one && line->hosts.count == 1 ? line->text_of_one
									  : line->text,
			      SIZE_MAX);
		put_char(out, '\n');
	}
}

void answer_put_text(struct buffer *out, struct answer *answer)
{
	struct clues *found = &answer->found;
	struct sheet sheet = { .answer = answer };

	for (size_t i = answer->in_text; i < found->suspects.count; i++) {
		const struct suspect *suspect = &found->suspects.at[i];

		add_line(&sheet, "suspect", 0, suspect->host, suspect->text)->text_of_one =
			suspect_text(answer, suspect);
	}
	add_mentions(&sheet, "victims", &found->victims);
	vec_each(difference, &found->differences)
		add_difference_line(&sheet, difference);
	add_mentions(&sheet, "unknown", &found->unknown);
	add_mentions(&sheet, "remark", &found->remarks);
	add_kinds(&sheet);

	put_printable(out, answer->text, SIZE_MAX);
	put_char(out, '\n');
	put_lines(out, &sheet);
	vec_each(line, &sheet.lines)
		vec_free(&line->hosts);
	table_free(&sheet.lines);
}
