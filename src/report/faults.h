/*
 * Turns the faults that stand in each poll into messages: one when a fault appears, and one when
 * it clears. After the first poll a fault must last for two, which silences the stray errors of a
 * device on its way out.
 */
#pragma once

#include "base/map.h"
#include "report/build.h"

/* All zeros is an empty book. */
struct faults {
	VEC(struct fault) standing;
	struct map by_text; /* to the position in .standing, from 1 */
};

void faults_raise(struct faults *faults, const char *text);
/* Raises the batch's faults, and gives its other notes to the report. Accepts NULL. */
void faults_collect(struct faults *faults, struct report *report, const struct batch *batch);
/* Ends a poll: adds the messages, and forgets the faults that were not raised in it. */
void faults_tell(struct faults *faults, struct report *report);
void faults_free(struct faults *faults);
