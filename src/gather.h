/* The first half of a poll: starts the jobs step by step, and takes their batches from the ring. */
#pragma once

#include "report/scene.h"

/* Set .pool; the rest starts as zeros. */
struct gatherer {
	struct pool *pool;
	struct job *jobs[BATCH_KINDS]; /* the host's, made when first needed */

	/* During a poll. */
	struct scene *scene;
	uint64_t clock_ns; /* from which the steps count */
	bool patient, overslept;
};

/* Brings @scene up to date, and returns by its deadline unless it is @patient. */
void gather(struct gatherer *gatherer, struct scene *scene, bool patient);
/* Retires every job, and frees the scene's devices and batches. */
void gather_end(struct gatherer *gatherer, struct scene *scene);
