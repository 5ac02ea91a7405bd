/*
 * The options of the core, each once: the poller's flag, the plugin's key, the check, the help and
 * the error. A front end may add rows of its own, for a struct that starts with a config.
 */
#pragma once

#include <stddef.h>

#include "config/values.h"

enum option_form {
	FORM_SWITCH,   /* the flag takes no value */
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
/* The same for a line that has so many values. NULL, with a message, if that is wrong too. */
const struct option_row *option_for_line(const char *key, size_t values, char error[MESSAGE_SIZE]);

/*
 * Applies one value, or NULL for a flag that stands alone. On failure the config is unchanged and
 * @error holds a whole message, which calls the option @name.
 */
int option_set(struct config *config, const struct option_row *option, const char *name,
	       const char *value, char error[MESSAGE_SIZE]);
/* Applies to @to, in their order, the options of the core that @from was given. */
int options_copy(struct config *to, const struct config *from);
