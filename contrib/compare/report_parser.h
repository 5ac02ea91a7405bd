/* Makes a node of one report's JSON, which may come in pieces. The only file that uses yajl. */
#pragma once

#include "node.h"

struct report_parser;

struct report_parser *report_parser_new(void);
void report_parser_free(struct report_parser *parser);

/* What became of a piece. With neither a node nor a fault, the report goes on in the next. */
struct parsed {
	struct node *node; /* the report has ended; the caller now owns this */
	const char *fault; /* why the report cannot be used, such as "is not valid JSON" */
	size_t length;	   /* of the piece's part that belongs to the report */
};

/* The first piece starts with the report's brace. A piece may end anywhere, even inside a text. */
struct parsed report_parser_feed(struct report_parser *parser, const char *piece, size_t length);
/* The report's host, if it has been read so far; else NULL. */
const char *report_parser_host(const struct report_parser *parser);
