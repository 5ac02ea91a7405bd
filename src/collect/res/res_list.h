/* Reads one list of a device's objects, finds their owners, and counts them. */
#pragma once

#include "collect/res/owner.h"
#include "collect/res/res_count.h"

/* The last complete list of one kind, however old. */
struct res_list {
	VEC(struct res_count) counts;
	/* Every context or PD. In other lists, only objects whose owner differs from the holder. */
	struct owned_objects objects;
	uint64_t completed_ns; /* 0 while there is none */
	int error;	       /* of the last attempt */
	bool lost_a_thread;    /* a new object's thread could not be found in /proc */
};

struct res_query {
	enum resource_kind kind;
	const struct res_list *earlier, *parents;
	const struct keys *pd_owners; /* each gets a count, even if that is 0; may be NULL */
	/* Called once for each object; may be NULL. */
	void (*visit)(void *context, const struct resource *object, owner_id owner,
		      owner_id holder);
	void *context;
};

/* After an error, which it notes, the result is a copy of the earlier list. */
struct res_list res_list_read(struct owner_finder *finder, const struct res_query *query);
/* Adds the list's owners to the processes that @out has found, and keeps those sorted. */
void res_list_name_processes(const struct res_list *list, struct batch *out);
/* Notes the fault of a list that ended in @err. */
void res_note_error(const struct owner_finder *finder, enum resource_kind kind, int err);
