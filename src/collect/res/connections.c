#include "collect/res/connections.h"

#include "collect/res/res_list.h"
#include "tables/states.h"

typedef TABLE(struct connection) connection_table;

/* A cm_id can outlive its QP. Of two with one LQPN, the newer is listed later and wins. */
static int on_cm_id(void *context, const struct resource *cm_id)
{
	connection_table *table = context;
	struct connection found = { cm_id->id, .tid = cm_id->tid,
				    .is_kernels = cm_id->kernel_name != NULL };
	int err = resource_decode_endpoints(cm_id, &found.local, &found.peer);

	if (err || !(cm_id->has & HAS_ID) || found.peer.family == AF_UNSPEC)
		return err;
	if (table->count >= LIMIT_OBJECTS)
		return -E2BIG;

	struct connection *connection = table_get(table, found.lqpn);

	if (!connection)
		return -ENOMEM;
	*connection = found;
	return 0;
}

struct connections connections_read(struct owner_finder *finder)
{
	const struct input *in = finder->in;
	connection_table table = { 0 };
	struct connections out = { 0 };
	int err = resource_list(in->socket, in->device.index, RES_CM_ID, on_cm_id, &table);

	if (!err)
		arena_copy_items(&finder->out->arena, &out, &table);
	table_free(&table);
	vec_sort(&out, compare_keys);
	res_note_error(finder, RES_CM_ID, err);
	return out;
}

/* A program may tell rdma_cm any QP number, and a number may since have gone to another owner. */
static bool has_other_owner(const struct connection *connection, struct owner_finder *finder,
			    const struct resource *qp, owner_id owner)
{
	if (connection->is_kernels || owner == OWNER_KERNEL)
		return connection->is_kernels != (owner == OWNER_KERNEL);
	if (!connection->tid || connection->tid == qp->tid)
		return false;

	struct resource cm_id = { RES_CM_ID, .tid = connection->tid };

	return owner_find(finder, &cm_id, NULL, NULL).owner != owner;
}

const struct connection *connections_join(struct connections *connections,
					  struct owner_finder *finder, const struct resource *qp,
					  owner_id owner)
{
	struct connection *connection = find_keyed(connections, qp->id);

	if (!connection || !qp_type_is_connected(qp->type) ||
	    has_other_owner(connection, finder, qp, owner))
		return NULL;
	connection->owner = owner;
	connection->is_in_error = qp->state == QP_STATE_ERR;
	return connection;
}
