/* What the subnet manager has set on each active InfiniBand port. Every file costs commands. */
#include <stdio.h>

#include "collect/line.h"
#include "collect/port/ports.h"
#include "kernel/sysfs.h"

/*
 * An empty entry costs a command too. Tables fill from the start, and a removed key leaves a gap.
 */
#define LONGEST_GAP 4
#define FULL_MEMBER 0x8000

/* Returns false if an entry could not be read. */
static bool read_pkeys(struct batch *out, int dir, struct keys *pkeys)
{
	for (unsigned index = 0, gap = 0; gap < LONGEST_GAP && index <= UINT16_MAX; index++) {
		struct line line = line_read(out, dir, "pkeys/%u", index);
		uint32_t pkey;

		if (!sysfs_parse_hex(line.text, &pkey) || pkey > UINT16_MAX)
			return line.err && !is_unreadable(line.err);
		gap = pkey % FULL_MEMBER ? 0 : gap + 1;
		if (!gap)
			arena_add(&out->arena, pkeys, pkey);
	}
	return true;
}

/* Programs use the first key unless told otherwise. The order of the rest is mere history. */
static const char *join_pkeys(struct arena *arena, struct keys *pkeys)
{
	const size_t size = sizeof("0xffff,");
	char *text = arena_alloc(arena, pkeys->count * size), *end = text;

	qsort(pkeys->at + 1, pkeys->count - 1, sizeof(*pkeys->at), compare_keys);
	for (size_t i = 0; text && i < pkeys->count; i++)
		end += snprintf(end, size, "%s0x%04x", i ? "," : "", (uint16_t)pkeys->at[i]);
	return text;
}

static void read_port(const struct input *in, struct batch *out, uint32_t number)
{
	struct entity *port = batch_numbered(out, ENTITY_PORT, "port", number);
	int dir = env_open_port(in->env, in->device.name, number);
	struct keys pkeys = { 0 };
	uint32_t sm_lid;

	if (!read_pkeys(out, dir, &pkeys)) {
		entity_add_unreadable(port, &metrics[PORT_PKEYS]);
		out->period_ns = cadence_ns(in->config, CADENCE_BRISK);
	} else if (pkeys.count) {
		entity_add_text(port, "pkeys", join_pkeys(&out->arena, &pkeys));
		entity_add_gauge(port, PORT_PKEYS, (double)pkeys.count);
	}
	/* Netlink gives it with the port's state, at no further cost. */
	if (!in->device.has_netlink && sysfs_parse_hex(line_read(out, dir, "sm_lid").text, &sm_lid))
		entity_add_number(port, "sm_lid", sm_lid);
	fd_close(dir);
}

static int collect_subnet(void *state, const struct input *in, struct batch *out)
{
	const struct ports_batch *ports = (const void *)in->after;

	(void)state;
	if (ports->is_gone || ports->is_failing)
		return COLLECT_UNCHANGED;
	vec_each(link, &ports->links)
		if (link_is_infiniband(link) && port_state_is_up(link->state) &&
		    link->role != ROLE_PLANE)
			read_port(in, out, link->port);
	return 0;
}

static bool wants_subnet(const struct config *config)
{
	return config->wanted[PORT_PKEYS];
}

const struct collector subnet_collector = {
	.name = "its P_Keys",
	.per = PER_DEVICE,
	.cadence = CADENCE_SELDOM,
	.after = &ports_collector,
	.is_wanted = wants_subnet,
	.collect = collect_subnet,
};
