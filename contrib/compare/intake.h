/*
 * Finds the reports in what clush, pdsh, srun -l or a file gives. A report may take many lines,
 * between which come those of other nodes. What cannot be used is named on standard error.
 */
#pragma once

#include "fleet.h"

/* Reads @fd to its end. Messages call it @name. Returns 0, or the negative errno of a read. */
int intake_read(struct fleet *fleet, int fd, const char *name);
