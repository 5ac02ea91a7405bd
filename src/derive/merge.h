/* Merges the entities of one subject's batches into the snapshot, by kind and key. */
#pragma once

#include "collect/poll_state.h"
#include "derive/rates.h"

/*
 * Adds to the entities from position @first on, which are the subject's. Fresh and standing
 * batches give their readings, with rates. Labels stand until their source is read again.
 */
void merge_subject(struct snapshot *snapshot, size_t first, const struct subject *subject,
		   struct rates *rates);
/* The same for a device, and then for the PCI function that it names as its own. */
void merge_device(struct snapshot *snapshot, size_t first, const struct poll_state *poll,
		  const struct subject *device, struct rates *rates);
