/*
 * Turns the faults that stand in each poll into messages: one when a fault appears, and one when
 * it clears. After the first poll a fault must last for two, which silences the stray errors of a
 * device on its way out.
 */
#pragma once

#include "base/map.h"
#include "report/scene.h"

/* All zeros is an empty book. */
struct faults {
	VEC(struct fault) standing;
	struct map by_text; /* to the position in .standing, from 1 */
};

/* Adds the messages, and the batches' findings for --check. */
void report_faults(struct report *report, const struct scene *scene, struct faults *faults);
void faults_free(struct faults *faults);
