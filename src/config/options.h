/* Every option, once: the poller's flag, the plugin's key, the check, the help and the error. */
#pragma once

#include <stddef.h>

#include "config/config.h"

enum option_form {
	FORM_SWITCH,   /* takes no value */
	FORM_OPTIONAL, /* the flag may stand alone */
	FORM_SINGLE,   /* the last value wins */
	FORM_LIST,     /* values add up */
};

struct option_row {
	const char *flag; /* without its dashes; NULL for the plugin's alone */
	const char *key;  /* NULL for the poller's alone */
	char letter;
	enum option_form form;
	const char *argument;
	const struct value_type *type;
	size_t offset; /* in struct config */
	const char *help;
};

extern const struct option_row options[];
extern const size_t option_count;

/* Ignores letter case. NULL for an unknown key. */
const struct option_row *option_by_key(const char *key);
/* What the option takes, as in "expected ...". */
const char *option_allowed(const struct option_row *option);

/*
 * Applies one value, or NULL for a flag that stands alone. On failure the config is unchanged and
 * @error holds a whole message, which calls the option @name.
 */
int option_set(struct config *config, const struct option_row *option, const char *name,
	       const char *value, char error[MESSAGE_SIZE]);

/* The poller's INTERVAL and COUNT, which are checked like options. */
int option_parse_interval(const char *name, const char *value, uint64_t *ns,
			  char error[MESSAGE_SIZE]);
int option_parse_count(const char *name, const char *value, size_t *count,
		       char error[MESSAGE_SIZE]);
