/* Where batch schedulers put their jobs' cgroups, as table rows. */
#pragma once

#include <stdbool.h>

#include "base/limits.h"

/* Is the directory @name that of a job? Then @id gets the job's id; else it is left alone. */
bool scheduler_find_job(const char *grandparent, const char *parent, const char *name,
			char id[JOB_ID_SIZE]);
