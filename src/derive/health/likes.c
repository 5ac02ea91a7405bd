#include "derive/health/likes.h"

uint64_t like_key(const struct adapter_record *adapter, const struct port_record *port)
{
	const char *function = adapter->has_pci ? strrchr(adapter->id, '.') : NULL;
	uint64_t key = hash_mix(adapter->model, function ? (unsigned char)function[1] : 0);

	return port ? hash_mix(key, 2 * port->number + port->is_ethernet) : key;
}

static bool is_counted(const struct adapter_record *adapter)
{
	return adapter->view && adapter->is_identified && !adapter->is_virtual;
}

/* The speed is chosen by Boyer and Moore's vote, which finds a majority if there is one. */
static void count_port(struct likes *likes, const struct port_record *port)
{
	likes->count++;
	likes->up += port_is_up(port);
	likes->routable += port->gid && port->gid->is_routable;
	if (!likes->at_speed)
		likes->speed_bps = port->speed_bps;
	if (likes->speed_bps == port->speed_bps)
		likes->at_speed++;
	else
		likes->at_speed--;
}

static int count_adapter(struct likes_table *all_likes, const struct adapter_record *adapter,
			 const struct uverbs_batch *uverbs)
{
	struct likes *likes = table_get(&all_likes->likes, like_key(adapter, NULL));

	if (!likes)
		return -ENOMEM;
	likes->count++;
	likes->with_uverbs += uverbs && find_keyed(&uverbs->devices, hash_text(adapter->name));
	vec_each(port, &adapter->ports) {
		likes = table_get(&all_likes->likes, like_key(adapter, port));
		if (!likes)
			return -ENOMEM;
		count_port(likes, port);
	}
	return 0;
}

int likes_count(struct likes_table *all_likes, const struct records *records,
		const struct uverbs_batch *uverbs)
{
	table_drop(&all_likes->likes, likes, !likes->count);
	vec_each(likes, &all_likes->likes)
		*likes = (struct likes){ .key = likes->key };
	vec_each(adapter, &records->adapters)
		if (is_counted(adapter) && count_adapter(all_likes, adapter, uverbs))
			return -ENOMEM;
	vec_each(likes, &all_likes->likes)
		likes->at_speed = 0;
	vec_each(adapter, &records->adapters) {
		for (size_t i = 0; is_counted(adapter) && i < adapter->ports.count; i++) {
			const struct port_record *port = &adapter->ports.at[i];
			struct likes *likes =
				table_find(&all_likes->likes, like_key(adapter, port));

			likes->at_speed += port->speed_bps == likes->speed_bps;
		}
	}
	return 0;
}
