/* The file of --since. Both say why they fail, the cause first, as a verdict's line is short. */
#pragma once

#include "monitor.h"

/*
 * Without a @path, or if its file is missing or damaged, the run starts from the node's record.
 * False means that the file must be left alone.
 */
bool since_file_load(struct monitor *monitor, const char *path);
/* Replaces the file atomically. After a failure the old one stays. */
bool since_file_save(struct monitor *monitor, const char *path);
