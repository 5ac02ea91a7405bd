/*
 * Turns the faults that stand in each poll into messages: one when a fault appears, and one when
 * it clears. After the first poll a fault must last for two, which silences the stray errors of a
 * device on its way out.
 */
#pragma once

#include "collect/poll_state.h"

struct fault {
	uint64_t text_hash;
	char *text;
	uint64_t first_poll, last_poll; /* in which it stands */
	bool is_told;
};

/* All zeros is a start without faults. */
struct faults {
	TABLE(struct fault) standing;
};

/* Adds the messages, the lines of --debug, and the notes for --check. */
void derive_faults(struct snapshot *snapshot, const struct poll_state *poll, struct faults *faults);
void faults_free(struct faults *faults);
