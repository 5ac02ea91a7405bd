#include "derive/health/matching.h"

#include "collect/device/identity.h"
#include "collect/device/reporters.h"
#include "collect/host/discovery.h"
#include "collect/host/pci_bus.h"
#include "derive/health/peers.h"
#include "derive/health/readings.h"

/* One poll. */
struct update {
	struct records *records;
	struct arena *arena;
	const struct poll_state *poll;
	const struct discovery_batch *list;    /* may be NULL */
	const struct pci_bus_batch *functions; /* NULL unless it was read after that list */
};

/* From the surest to the least sure. Devices may share an id: planes have their parent's. */
enum likeness {
	SAME_ID_AND_NAME,
	SAME_ID,
	SAME_GUID_AND_NAME,
	SAME_REGISTRATION,
	SAME_NAME,
	LIKENESSES
};

static bool is_like(const struct adapter_record *adapter, const struct device_view *view,
		    enum likeness likeness)
{
	const struct device_id *device = &view->subject->device;
	const char *id = adapter_id(view->entity), *guid = adapter->guid;
	bool has_same_id = *id && strncmp(adapter->id, id, sizeof(adapter->id) - 1) == 0;

	if (likeness == SAME_ID_AND_NAME)
		return has_same_id && strcmp(adapter->name, device->name) == 0;
	if (likeness == SAME_ID)
		return has_same_id;
	/* A card may come back at another PCI address. A card that was never set up has GUID 0. */
	if (likeness == SAME_GUID_AND_NAME)
		return guid[strspn(guid, "0:")] && strcmp(adapter->name, device->name) == 0 &&
		       strcmp(guid, entity_text(view->entity, "node_guid")) == 0;
	/* A device that is leaving may have lost its PCI address and still have its GUID. */
	if (likeness == SAME_REGISTRATION)
		return adapter->registration == device->key &&
		       (!*id || !*adapter->id || adapter->has_pci != (strchr(id, '.') != NULL));
	/* Without a PCI address, another GUID under the same name is the adapter's replacement. */
	return (!adapter->has_pci || !*id) && strcmp(adapter->name, device->name) == 0;
}

static struct adapter_record *find_record(struct records *records, const struct device_view *view,
					  enum likeness likeness)
{
	vec_each(adapter, &records->adapters)
		if (!adapter->device && is_like(adapter, view, likeness))
			return adapter;
	return NULL;
}

static struct adapter_record *add_record(const struct update *update)
{
	struct adapter_record *adapter =
		table_get(&update->records->adapters, ++update->records->last_serial);

	update->arena->failed |= !adapter;
	return adapter;
}

static void identify(struct adapter_record *adapter, const struct result *result)
{
	const struct identity_batch *identity = result ? (const void *)result->batch : NULL;
	const struct entity *device = adapter->device->view->entity;

	if (!identity || !identity->is_complete || (adapter->is_identified && !result->is_new))
		return;
	adapter->is_identified = true;
	adapter->is_transient |= identity->is_transient;
	adapter->is_virtual |= identity->is_virtual || identity->is_transient;
	/* PCIe errors are counted at an address. */
	if (strncmp(adapter->id, adapter_id(device), sizeof(adapter->id) - 1) != 0)
		vec_each(history, &adapter->past.histories)
			history->read_ns = history->input == DEVICE_RESETS ? history->read_ns : 0;
	text_copy(adapter->guid, sizeof(adapter->guid), entity_text(device, "node_guid"));
	text_copy(adapter->slot, sizeof(adapter->slot), entity_text(device, "slot"));
	adapter->is_software = identity->is_software;
	adapter->has_pci = *entity_text(device, "pci");
	text_copy(adapter->id, sizeof(adapter->id), adapter_id(device));
	adapter->model = hash_mix(hash_text(entity_text(device, "board_id")),
				  hash_text(entity_text(device, "driver")));
}

/* A new registration's ports count from zero, and may have joined or left a bond. */
static void restart(struct adapter_record *adapter)
{
	adapter->has_answered = false;
	vec_each(port, &adapter->ports) {
		vec_each(history, &port->past.histories)
			history->read_ns = 0;
		port->best_bps = port->is_bond ? 0 : port->best_bps;
		/* The reset took the link down, which is no flap of the cable. */
		port->was_down |= port->was_up;
		port->is_bond = port->has_state = false;
		port->bond_links = port->bond_links_up = 0;
	}
}

static void claim(const struct update *update, struct adapter_record *adapter,
		  const struct device_usage *device)
{
	const struct subject *subject = device->view->subject;
	enum key_source source = subject->device.has_netlink ? KEY_FROM_NETLINK
				 : subject->device.is_live   ? KEY_FROM_SYSFS
							     : KEY_FROM_SAVED_TREE;
	/* A saved tree's key is the device's name, so there only an absence shows a reset. */
	bool has_new_key = source == KEY_FROM_SAVED_TREE ? adapter->gone_ns
							 : adapter->registration != subject->key;
	struct visit visit = { update->poll, subject, adapter->seen_ns,
			       has_new_key && source == adapter->key_source };

	if (adapter->registration != subject->key || adapter->gone_ns) {
		restart(adapter);
		adapter->registered_ns = update->poll->ended_ns;
	}
	adapter->device = device;
	adapter->presence = PRESENT;
	adapter->seen_ns = update->poll->ended_ns;
	adapter->gone_ns = 0;
	adapter->registration = subject->key;
	adapter->key_source = source;
	text_copy(adapter->name, sizeof(adapter->name), subject->device.name);
	identify(adapter, result_of(subject, &identity_collector));
	record_readings(adapter, &visit);
}

static void claim_all(const struct update *update, const struct usage *usage)
{
	VEC(const struct device_usage *) waiting = { 0 };

	vec_each(device, &usage->devices)
		arena_add(update->arena, &waiting, device);
	for (enum likeness likeness = 0; likeness <= LIKENESSES; likeness++) {
		size_t kept = 0;

		vec_each(device, &waiting) {
			struct adapter_record *adapter =
				likeness < LIKENESSES
					? find_record(update->records, (*device)->view, likeness)
					: add_record(update);

			if (adapter)
				claim(update, adapter, *device);
			else
				waiting.at[kept++] = *device;
		}
		waiting.count = kept;
	}
}

static const struct pci_function *find_function(const struct update *update, const char *address)
{
	vec_each(function, &update->functions->functions)
		if (strcmp(function->address, address) == 0)
			return function;
	return NULL;
}

/* A card's functions register anew as one device when their ports form a bond or share a switch. */
static bool has_merged(const struct records *records, const struct adapter_record *gone)
{
	vec_each(other, &records->adapters)
		if (other->device && other->spanning_ns > gone->seen_ns &&
		    other->registered_ns > gone->seen_ns &&
		    strncmp(other->id, gone->id, strlen(gone->id) - 1) == 0)
			return true;
	return false;
}

static bool is_selected(const struct config *config, const struct adapter_record *adapter)
{
	vec_each(port, &adapter->ports)
		if (config_wants_port(config, adapter->name, (unsigned)port->number))
			return true;
	return !adapter->ports.count && config_wants_port(config, adapter->name, 1);
}

/* An Ethernet function need not have RDMA, unless one of three or more like it has. */
static bool like_functions_have_rdma(const struct update *update,
				     const struct pci_function *function)
{
	struct peers like = { 0 };

	vec_each(other, &update->functions->functions) {
		if (other->id != function->id || other->is_infiniband ||
		    strcmp(strchr(other->address, '.'), strchr(function->address, '.')) != 0)
			continue;
		like.count++;
		like.highest |= other->has_rdma_device;
	}
	return peers_are_enough(&like) && like.highest;
}

static bool is_bare(const struct update *update, const struct pci_function *function)
{
	return function && !function->has_rdma_device && !function->is_elsewhere &&
	       (function->is_infiniband ||
		(!function->is_bonded && like_functions_have_rdma(update, function))) &&
	       config_wants_port(update->poll->config, function->address, 1);
}

/* A function that is being removed may be listed once more, without a port that is up. */
static bool was_only_glimpsed(const struct adapter_record *adapter)
{
	bool has_past = adapter->registered_ns != adapter->seen_ns || adapter->registrations ||
			adapter->past.findings.count;

	vec_each(port, &adapter->ports)
		has_past |= port->was_up || port->past.findings.count;
	return !has_past;
}

/* A function that is being removed is without its device too, but only for a moment. */
static bool was_long_bare(const struct adapter_record *adapter)
{
	vec_each(finding, &adapter->past.findings)
		if (finding->seen_ns - finding->began_ns >= MINUTE_NS)
			return true;
	return false;
}

static bool has_damage(const struct past *past)
{
	vec_each(finding, &past->findings)
		if (finding->critical_ns)
			return true;
	return false;
}

/* Passing a card to a guest and back must not make it healthy. */
static enum presence given_away(const struct adapter_record *adapter)
{
	bool is_damaged = has_damage(&adapter->past);

	vec_each(port, &adapter->ports)
		is_damaged |= has_damage(&port->past);
	return is_damaged ? GIVEN_AWAY : FORGOTTEN;
}

static enum presence presence_of(const struct update *update, const struct adapter_record *adapter)
{
	const struct pci_function *function =
		update->functions && adapter->has_pci ? find_function(update, adapter->id) : NULL;

	/* A run that does not judge health leaves the record as it is, for one that does. */
	if (!update->poll->config->judges_health)
		return adapter->is_virtual ? FORGOTTEN : UNSELECTED;
	if (!adapter->seen_ns && !update->functions)
		return NEVER_SEEN;
	if (!adapter->seen_ns)
		return (function ? is_bare(update, function) : was_long_bare(adapter)) ? NEVER_SEEN
										       : FORGOTTEN;
	if (!is_selected(update->poll->config, adapter))
		return adapter->is_virtual ? FORGOTTEN : UNSELECTED;
	if (!adapter->gone_ns && update->records->list_is_partial)
		return IN_DOUBT;
	if (!adapter->is_identified || adapter->is_virtual || was_only_glimpsed(adapter) ||
	    (update->list && find_keyed(&update->list->unselected, adapter->registration)))
		return FORGOTTEN;
	if (adapter->has_pci &&
	    ((function && function->is_elsewhere) || has_merged(update->records, adapter)))
		return given_away(adapter);
	return adapter->has_pci && !update->functions && !adapter->gone_ns ? IN_DOUBT : GONE;
}

static void add_bare_functions(const struct update *update)
{
	vec_each(function, &update->functions->functions) {
		bool is_new = is_bare(update, function);

		vec_each(known, &update->records->adapters)
			is_new = is_new && strcmp(known->id, function->address) != 0;

		struct adapter_record *adapter = is_new ? add_record(update) : NULL;

		if (!adapter)
			continue;
		text_copy(adapter->name, sizeof(adapter->name), function->address);
		text_copy(adapter->id, sizeof(adapter->id), function->address);
		adapter->has_pci = true;
		adapter->presence = NEVER_SEEN;
	}
}

static void follow_absent(const struct update *update, struct adapter_record *adapter)
{
	const struct batch *reporters =
		latest_batch(function_of(update->poll, adapter->id), &reporters_collector);

	adapter->is_unresponsive = false;
	vec_each(port, &adapter->ports)
		port->has_state = false;
	if (reporters && reporters->entities.count)
		record_device_counters(adapter, reporters->entities.at[0], update->arena,
				       update->poll);
}

void records_match(struct records *records, struct arena *arena, const struct poll_state *poll,
		   const struct usage *usage)
{
	const struct subject *host = poll->subjects[PER_HOST].at;
	struct update update = { records, arena, poll, latest_batch(host, &discovery_collector),
				 latest_batch(host, &pci_bus_collector) };
	size_t absent = 0;

	/* A device that is renamed while it is read is listed, but has no readings in that poll. */
	records->list_is_partial = !update.list || update.list->is_partial ||
				   usage->devices.count < poll->subjects[PER_DEVICE].count;
	if (records->list_is_partial ||
	    (update.functions && update.functions->batch.signature != update.list->batch.signature))
		update.functions = NULL;
	vec_each(adapter, &records->adapters) {
		adapter->device = NULL;
		vec_each(port, &adapter->ports) {
			port->entity = NULL;
			port->gid = NULL;
		}
	}
	claim_all(&update, usage);
	/* Memory that is short leaves devices unclaimed, and they are not missing. */
	if (arena->failed)
		return;
	vec_each(adapter, &records->adapters) {
		if (adapter->device)
			continue;
		adapter->presence = presence_of(&update, adapter);
		follow_absent(&update, adapter);
		if (adapter->presence == GONE && !adapter->gone_ns)
			adapter->gone_ns = poll->ended_ns;
		if (adapter->seen_ns && adapter->presence != FORGOTTEN &&
		    ++absent > LIMIT_ABSENT_ADAPTERS)
			adapter->presence = FORGOTTEN;
	}
	table_drop(&records->adapters, adapter, adapter->presence == FORGOTTEN,
		   adapter_record_free(adapter));
	if (update.functions)
		add_bare_functions(&update);
}
