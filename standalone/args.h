/* The command line. */
#pragma once

#include <sys/types.h>

#include "format.h"
#include "view/verdict_text.h"

struct args {
	struct config config; /* first, because the poller's own options are rows like the core's */
	char *output, *hostname, *prefix, *since;
	enum convention convention;
	bool help, version, top, list_qps, check;

	const struct format *format;
	mode_t output_mode;
	bool has_wrong_line; /* in the configuration file; stderr has said which */
	bool lists_readings; /* the user has chosen metrics, for a table or a trace */
	bool is_single;	     /* one report, and no series of them */
	size_t count;	     /* of reports; SIZE_MAX is until stopped */
};

/*
 * Fills a zeroed @args and finishes its config, unless that is for a trace. After wrong usage it
 * has said why, and returns false.
 */
bool args_parse(struct args *args, int argc, char **argv);
/* The style that --health asks for, even on a command line that is wrong elsewhere. */
enum convention args_convention(int argc, char **argv);
void args_free(struct args *args);
