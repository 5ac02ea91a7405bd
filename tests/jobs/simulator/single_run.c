#include "single_run.h"

#include <assert.h>
#include <stdio.h>

#include "collect/device/identity.h"
#include "collect/device/pcie.h"
#include "collect/host/discovery.h"
#include "collect/host/pci_bus.h"
#include "collect/port/gids.h"
#include "collect/port/ports.h"
#include "derive/derive.h"
#include "format.h"
#include "sched/subjects.h"
#include "since/since_text.h"

#define BOOTED_AT_NS (1800000000 * SECOND_NS)
#define PCIE_LANE_BPS UINT64_C(31507692307)
#define PCIE_MTS 32000

#define KERNEL_COUNTER(text, error)                                                                \
	(&(const struct metric){ text, text, sizeof(text) - 1, "", "", METRIC_COUNT,               \
				 .kind = METRIC_COUNTER, .scope = SCOPE_KERNEL,                    \
				 .link_error = (error) })

/* What mlx5 gives on InfiniBand and on RoCE; NULL where it has no such counter on a port. */
static const struct metric *const counters[COUNTS][2] = {
	[SENT_BYTES] = { &metrics[TX_BYTES], &metrics[TX_BYTES] },
	[RECEIVED_BYTES] = { &metrics[RX_BYTES], &metrics[RX_BYTES] },
	[SENT_PACKETS] = { &metrics[TX_PKTS], &metrics[TX_PKTS] },
	[RECEIVED_PACKETS] = { &metrics[RX_PKTS], &metrics[RX_PKTS] },
	[ACK_TIMEOUTS] = { &metrics[TIMEOUTS], &metrics[TIMEOUTS] },
	[OUT_OF_ORDER] = { &metrics[OUT_OF_SEQUENCE], &metrics[OUT_OF_SEQUENCE] },
	[GAVE_UP] = { &metrics[RETRIES_EXCEEDED], &metrics[RETRIES_EXCEEDED] },
	[LINKS_LOST] = { &metrics[LINK_DOWNS], &metrics[LINK_DOWNS] },
	[RECOVERIES] = { KERNEL_COUNTER("link_error_recovery", LINK_RECOVERY), NULL },
	[SYMBOL_ERRORS] = { KERNEL_COUNTER("symbol_error", LINK_SYMBOL_ERROR),
			    &metrics[FEC_UNCORRECTED] },
	[DAMAGED_PACKETS] = { &metrics[RX_ERRORS], &metrics[RX_ERRORS] },
	[WAITS] = { KERNEL_COUNTER("port_xmit_wait", NO_LINK_ERROR), NULL },
	[MARKS] = { NULL, &metrics[ECN_MARKED] },
	[PAUSES_SENT] = { NULL, &metrics[TX_PAUSE] },
	[PAUSES_RECEIVED] = { NULL, &metrics[RX_PAUSE] },
};

/* Gives each collector of the subjects of one kind an empty batch that came in time. */
static void answer_all(struct poll_state *poll, enum subject_kind kind)
{
	int err = subjects_follow(poll, kind, NULL);

	assert(!err);
	vec_each(subject, &poll->subjects[kind]) {
		vec_each(result, &subject->results) {
			struct batch *batch = batch_new(result->collector->batch_size);

			assert(batch);
			batch->collector = result->collector;
			batch->subject = subject->key;
			batch->started_ns = poll->began_ns;
			batch->finished_ns = poll->began_ns + MS_NS;
			*result = (struct result){ result->collector, batch, .is_new = true,
						   .is_fresh = true, .took_ns = MS_NS };
		}
	}
}

static void *batch_of(const struct subject *subject, const struct collector *collector)
{
	return result_of(subject, collector)->batch;
}

static void put_address(char address[PCI_ADDRESS_SIZE], uint64_t position)
{
	snprintf(address, PCI_ADDRESS_SIZE, "0000:%x0:00.0", (unsigned)(position + 1) & 0xf);
}

/* A device's key is its card's position, counted from 1. */
static void describe_host(const struct subject *host, const struct single_run *run)
{
	struct batch *found = batch_of(host, &discovery_collector);
	struct pci_bus_batch *bus = batch_of(host, &pci_bus_collector);

	for (unsigned position = 0; position < MOST_CARDS; position++) {
		const struct card *card = &run->machine->cards[position];
		struct device_id device = { position + 1, .is_live = true };
		struct pci_function function = { .is_infiniband = !run->is_roce,
						 .has_rdma_device = true };

		if (!card->is_present)
			continue;
		snprintf(device.name, sizeof(device.name), "mlx5_%u", card->number);
		arena_add(&found->arena, &found->devices, device);
		put_address(function.address, position);
		arena_add(&bus->batch.arena, &bus->functions, function);
	}
}

static void add_count(struct entity *entity, const struct metric *metric, double total)
{
	if (metric)
		entity_add_reading(entity,
				   (struct reading){ metric, NAN, .total = (uint64_t)total });
}

static void describe_device(const struct subject *subject, const struct card *card)
{
	struct identity_batch *identity = batch_of(subject, &identity_collector);
	struct pcie_batch *pcie = batch_of(subject, &pcie_collector);
	struct entity *device = batch_entity(&identity->batch, ENTITY_DEVICE);
	struct pcie_hop hop = { .now = { .speed_mts = PCIE_MTS, .width = card->pcie_width },
				.bandwidth_bps = card->pcie_width * PCIE_LANE_BPS,
				.most = { .speed_mts = PCIE_MTS, .width = 16 } };

	put_address(hop.address, subject->key - 1);
	identity->is_complete = true;
	entity_add_text(device, "driver", "mlx5_core");
	entity_add_text(device, "pci", arena_text(device->arena, hop.address));
	entity_add_text(device, "board_id", card->is_storage ? "MT_0000000359" : "MT_0000000838");
	entity_add_text(device, "firmware", card->is_storage ? "22.39.1002" : "28.39.1002");

	arena_add(&pcie->batch.arena, &pcie->hops, hop);
	device = batch_entity(&pcie->batch, ENTITY_DEVICE);
	entity_add_gauge(device, DEVICE_PCIE_BANDWIDTH_BPS, (double)hop.bandwidth_bps);
	add_count(device, &metrics[DEVICE_PCIE_CORRECTABLE_ERRORS], card->totals[PCIE_CORRECTED]);
}

static void describe_port(const struct subject *subject, const struct card *card, bool is_roce)
{
	struct entity *port =
		batch_numbered(batch_of(subject, &ports_collector), ENTITY_PORT, "port", 1);
	struct gids_batch *gids = batch_of(subject, &gids_collector);
	unsigned state = card->is_up ? PORT_STATE_ACTIVE : 1;

	for (enum count count = 0; count < COUNTS; count++)
		add_count(port, counters[count][is_roce], card->totals[count]);
	entity_add_text(port, "state", port_state_name(state));
	entity_add_text(port, "link_layer", is_roce ? "Ethernet" : "InfiniBand");
	entity_add_gauge(port, PORT_STATE, state);
	if (card->is_up)
		entity_add_reading(port, (struct reading){ &metrics[PORT_LINK_SPEED_BPS],
							   card->gbps * 1e9,
							   .origin = is_roce ? SPEED_FROM_NETDEV
									     : SPEED_FROM_PORT });
	if (!is_roce)
		return;
	arena_add(&gids->batch.arena, &gids->ports,
		  (struct port_gid){ 1, card->has_address, card->has_address, card->gid_index });
	if (card->has_address)
		entity_add_gauge(batch_numbered(&gids->batch, ENTITY_PORT, "port", 1),
				 PORT_GID_INDEX, card->gid_index);
}

/* As monitor_recall() and monitor_inherit(), which cannot be had without the collectors. */
static void recall(struct derive_state *state, const struct single_run *run)
{
	const char *text = run->own_record ? run->own_record : run->nodes_record;

	if (!text)
		return;

	int err = since_parse(text, &state->handover.from, &state->records);

	assert(!err);
	if (!run->own_record) {
		since_free(&state->handover.from);
		state->records.period_began_ns = 0;
		state->records.is_inherited = true;
	}
}

char *single_run(const struct config *config, const struct single_run *run)
{
	uint64_t began_ns = (uint64_t)(run->uptime_s * 1e9);
	struct poll_state poll = { config, .number = 1, .began_ns = began_ns,
				   .ended_ns = began_ns + 2 * MS_NS };
	struct derive_state state = { 0 };
	struct snapshot snapshot = { 0 };

	answer_all(&poll, PER_HOST);
	describe_host(poll.subjects[PER_HOST].at, run);
	answer_all(&poll, PER_DEVICE);
	vec_each(subject, &poll.subjects[PER_DEVICE]) {
		describe_device(subject, &run->machine->cards[subject->key - 1]);
		describe_port(subject, &run->machine->cards[subject->key - 1], run->is_roce);
	}
	recall(&state, run);

	int err = derive(&state, &poll, BOOTED_AT_NS, &snapshot);

	state.handover.to.judged_ns = state.records.judged_ns;

	char *record = run->report ? NULL : since_format(&state.handover.to, &state.records);

	assert(!err && (record || run->report));
	if (run->report)
		write_json(run->report, &(struct page){ &snapshot, config, .host = run->host });
	arena_free(&snapshot.arena);
	derive_free(&state);
	subjects_free(&poll, NULL);
	return record;
}
