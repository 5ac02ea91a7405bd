/* The file of --since. Both say on stderr why they fail. */
#pragma once

#include "monitor.h"

/* A file that is missing or damaged is an empty past. False means that it must be left alone. */
bool since_file_load(struct monitor *monitor, const char *path);
/* Replaces the file atomically. After a failure the old one stays. */
bool since_file_save(struct monitor *monitor, const char *path);
