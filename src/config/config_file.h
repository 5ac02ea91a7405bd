/*
 * The node's configuration file, which has the plugin's keys, one a line. Both front ends read it.
 */
#pragma once

#include "config/config.h"

#define CONFIG_FILE "/etc/rdmastat.conf"

/*
 * Call it once the front end's own options are set, and before anything else is. Those then add to
 * the file's lists and override its single values. @complain gets a whole message for each fault.
 * Returns 0, -EBADMSG if wrong lines were left out, or the error that kept the file from being
 * read.
 */
int config_file_load(struct config *config, bool (*complain)(const char *format, ...));
/* Fills a zeroed @to with the options of a loaded config. Returns 0 or -ENOMEM. */
int config_copy(struct config *to, const struct config *from);
