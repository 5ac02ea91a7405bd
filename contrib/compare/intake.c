#include "intake.h"

#include <ctype.h>
#include <unistd.h>

#include "bounds.h"
#include "buffer.h"
#include "complaint.h"
#include "report_parser.h"

#define READ_BYTES 65536
#define MOST_STRAY_LINES_SHOWN 10
#define STRAY_BYTES_SHOWN 100

#define REPORT_START "{\"time\":"
#define BEFORE_HOSTS_TIME "\"system\":"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct span {
	const char *at;
	size_t length;
};

/* The lines that have one prefix. */
struct sender {
	uint64_t key;
	const char *prefix;	      /* "" for lines that have none */
	bool is_task;		      /* the prefix is srun's number of a task, and names no node */
	struct report_parser *parser; /* of the report that is under way, or NULL */
	size_t first_line;	      /* of that report */
	bool is_skipping;	      /* the rest of a bad report, which has been named */
};

struct intake {
	struct fleet *fleet;
	const char *name;
	size_t line, stray_lines;
	TABLE(struct sender) senders;
	struct arena prefixes;
};

static void advance(struct span *span, size_t length)
{
	span->at += length;
	span->length -= length;
}

static bool starts_with(struct span span, const char *word)
{
	return span.length >= strlen(word) && memcmp(span.at, word, strlen(word)) == 0;
}

static void skip_any(struct span *span, const char *bytes)
{
	while (span->length && *span->at && strchr(bytes, *span->at))
		advance(span, 1);
}

/* With --color=always, clush puts such a sequence on both sides of its prefix. */
static void skip_colour(struct span *line)
{
	if (starts_with(*line, "\033[")) {
		advance(line, 2);
		skip_any(line, "0123456789;");
		advance(line, starts_with(*line, "m"));
	}
}

/* Takes "gpu01: ", or srun's " 7: " or "P1  7: ". Only one blank goes, since a text may go on. */
static struct span take_prefix(struct span *line)
{
	struct span rest = *line;

	skip_colour(&rest);
	skip_any(&rest, " ");

	struct span prefix = { rest.at, 0 };

	for (; prefix.length < rest.length && prefix.length < HOST_SIZE - 1; prefix.length++) {
		char c = rest.at[prefix.length];

		if (!isalnum((unsigned char)c) && !(c && strchr("-_.@ ", c)))
			break;
	}
	advance(&rest, prefix.length);
	if (!prefix.length || !(starts_with(rest, ": ") || (rest.length == 1 && *rest.at == ':')))
		return (struct span){ "", 0 };
	advance(&rest, rest.length == 1 ? 1 : 2);
	skip_colour(&rest);
	*line = rest;
	return prefix;
}

static bool is_task(struct span prefix)
{
	bool is_of_component = starts_with(prefix, "P") && memchr(prefix.at, ' ', prefix.length);

	if (!prefix.length)
		return false;
	advance(&prefix, is_of_component);
	skip_any(&prefix, "0123456789 ");
	return !prefix.length;
}

/* NULL if there are too many. */
static struct sender *sender_of(struct intake *self, struct span prefix)
{
	uint64_t key = hash_bytes(prefix.at, prefix.length);
	struct sender *sender = table_find(&self->senders, key);

	if (sender || self->senders.count > MOST_NODES)
		return sender;
	sender = must_have(table_get(&self->senders, key));
	sender->prefix = arena_printf(&self->prefixes, "%.*s", (int)prefix.length, prefix.at);
	sender->is_task = is_task(prefix);
	return sender;
}

static const char *node_name_of(const struct sender *sender)
{
	return *sender->prefix && !sender->is_task ? sender->prefix : NULL;
}

static void end_report(struct sender *sender)
{
	report_parser_free(sender->parser);
	sender->parser = NULL;
}

static void drop_report(const struct intake *self, struct sender *sender, const char *fault)
{
	const char *host = report_parser_host(sender->parser);
	const char *name = host ? host : *sender->prefix ? sender->prefix : NULL;

	tell("%s:%zu: the report%s%s%.*s %s", self->name, sender->first_line, name ? " of " : "",
	     !host && sender->is_task ? "task " : "", HOST_SIZE, name ? name : "", fault);
	end_report(sender);
	sender->is_skipping = true;
}

static void keep_report(const struct intake *self, struct sender *sender, struct node *node)
{
	if (node_name_of(sender))
		node->prefix = arena_text(&node->arena, sender->prefix);
	need_memory(!node->arena.failed);
	if (!node->name)
		node->name = node->prefix;
	if (node->name) {
		fleet_add(self->fleet, node);
	} else {
		tell("%s:%zu: the report names no host", self->name, sender->first_line);
		node_free(node);
	}
	end_report(sender);
}

static void tell_stray(struct intake *self, struct span line)
{
	if (self->stray_lines++ < MOST_STRAY_LINES_SHOWN)
		tell("%s:%zu: not a report: %.*s", self->name, self->line,
		     (int)MIN(line.length, STRAY_BYTES_SHOWN), line.at);
}

/*
 * The text up to where rdmastat began another report. A report that was cut has no line end, so the
 * next may follow it on the same line. The only other object that can start so is the host's.
 */
static struct span up_to_next_report(struct span text)
{
	const size_t key_length = strlen(BEFORE_HOSTS_TIME);
	const char *end = text.at + text.length;

	for (const char *at = text.at + 1; (at = memchr(at, '{', (size_t)(end - at))); at++) {
		size_t before = (size_t)(at - text.at);

		if (starts_with((struct span){ at, text.length - before }, REPORT_START) &&
		    (before < key_length ||
		     memcmp(at - key_length, BEFORE_HOSTS_TIME, key_length) != 0))
			return (struct span){ text.at, before };
	}
	return text;
}

/*
 * A pretty-printed report indents its inner braces. But srun cuts a long line into lines of 1,024
 * bytes, any of which may start with one.
 */
static bool surely_begins_report(const struct sender *sender, struct span text)
{
	return starts_with(text, sender->is_task && text.length > 1 ? REPORT_START : "{");
}

/* Takes what belongs to one report from the start of @text. False if nothing does. */
static bool take_piece(struct intake *self, struct sender *sender, struct span *text)
{
	bool begins_report = surely_begins_report(sender, *text);

	if (sender->parser && begins_report)
		drop_report(self, sender, "is cut short");
	sender->is_skipping &= !begins_report;
	/* What stands between reports, such as the punctuation of an array of them. */
	if (!sender->parser)
		skip_any(text, " \t,[]");
	if (!text->length)
		return true;
	if (!sender->parser && !sender->is_skipping && *text->at == '{') {
		sender->parser = report_parser_new();
		sender->first_line = self->line;
	}

	struct span piece = up_to_next_report(*text);

	if (!sender->parser) {
		advance(text, piece.length);
		return sender->is_skipping || text->length;
	}

	struct parsed parsed = report_parser_feed(sender->parser, piece.at, piece.length);

	advance(text, parsed.length);
	if (parsed.fault)
		drop_report(self, sender, parsed.fault);
	else if (parsed.node)
		keep_report(self, sender, parsed.node);
	return true;
}

/* The line's end is not passed on: JSON needs none, and srun puts them in the middle of values. */
static void take_line(struct intake *self, struct span line)
{
	self->line++;
	while (line.length && line.at[line.length - 1] == '\r')
		line.length--;
	if (starts_with(line, BYTE_ORDER_MARK))
		advance(&line, strlen(BYTE_ORDER_MARK));

	struct span text = line;
	struct sender *sender = sender_of(self, take_prefix(&text));
	/* With 2>&1, a node's own message may come between the lines of its report. */
	bool is_used = sender && !starts_with(text, "rdmastat: ");

	while (is_used && text.length)
		is_used = take_piece(self, sender, &text);
	if (!sender)
		fleet_tell_full(self->fleet);
	else if (!is_used)
		tell_stray(self, line);
}

/* Takes the whole lines of @unread, and keeps the rest. Its first @searched bytes end no line. */
static void take_lines(struct intake *self, struct buffer *unread, size_t searched,
		       bool *is_too_long)
{
	const char *start = unread->bytes, *end = start + unread->length;

	for (const char *at = start + searched; (at = memchr(at, '\n', (size_t)(end - at)));
	     start = ++at) {
		if (!*is_too_long)
			take_line(self, (struct span){ start, (size_t)(at - start) });
		*is_too_long = false;
	}
	unread->length = *is_too_long ? 0 : (size_t)(end - start);
	if (unread->length > MOST_REPORT_BYTES) {
		/* The parser refuses it by its size, and the rest of the line is not kept. */
		take_line(self, (struct span){ start, unread->length });
		*is_too_long = true;
		unread->length = 0;
	}
	if (start != unread->bytes)
		memmove(unread->bytes, start, unread->length);
}

static int read_lines(struct intake *self, int fd)
{
	struct buffer unread = { 0 };
	bool is_too_long = false;
	int err = 0;

	for (ssize_t count = 1; count > 0;) {
		size_t searched = unread.length;

		need_memory(buffer_reserve(&unread, READ_BYTES));
		count = read(fd, unread.bytes + unread.length, READ_BYTES);
		err = count < 0 ? -errno : 0;
		if (count > 0)
			unread.length += (size_t)count;
		else
			put_char(&unread, '\n');
		take_lines(self, &unread, searched, &is_too_long);
	}
	buffer_free(&unread);
	return err;
}

int intake_read(struct fleet *fleet, int fd, const char *name)
{
	struct intake self = { .fleet = fleet, .name = name };
	int err = read_lines(&self, fd);

	vec_each(sender, &self.senders)
		if (sender->parser)
			drop_report(&self, sender, "is cut short");
	if (self.stray_lines > MOST_STRAY_LINES_SHOWN)
		tell("%s: %zu more lines are not reports", name,
		     self.stray_lines - MOST_STRAY_LINES_SHOWN);
	need_memory(!self.prefixes.failed);
	table_free(&self.senders);
	arena_free(&self.prefixes);
	return err;
}
