#include "job_model.h"

#include "chance.h"

#define HOUR_S 3600.0
#define DAY_S (24 * HOUR_S)
#define RAIL_GBPS 400
#define STORAGE_GBPS 100
#define PACKET_BYTES 4000
#define NODES_OF_A_SWITCH 32

const char *const fault_names[FAULTS] = {
	[NO_FAULT] = "none",
	[SLOW_GPU] = "slow_gpu",
	[CRASHED_RANK] = "crashed_rank",
	[LINK_FLAPS] = "link_flaps",
	[LINK_STAYS_DOWN] = "link_stays_down",
	[GID_LOST] = "gid_lost",
	[GID_MOVED] = "gid_moved",
	[SLOW_LINK] = "slow_link",
	[LOST_ADAPTER] = "lost_adapter",
	[NARROW_PCIE] = "narrow_pcie",
	[BAD_CABLE] = "bad_cable",
	[CONGESTED_PORT] = "congested_port",
	[IDLE_RAIL] = "idle_rail",
};

/*
 * In percent, of the jobs without and with a network fault. The first 70 of the latter are the 70
 * network faults of StepFun's InfiniteHBD trace: 40 links down, 11 GIDs, 10 slow links, 8 lost
 * adapters and a narrow PCIe link.
 */
static const unsigned percent_of[FAULTS] = {
	[NO_FAULT] = 50,	[SLOW_GPU] = 25,   [CRASHED_RANK] = 25, [LINK_FLAPS] = 24,
	[LINK_STAYS_DOWN] = 16, [GID_LOST] = 6,	   [GID_MOVED] = 5,	[SLOW_LINK] = 10,
	[LOST_ADAPTER] = 8,	[NARROW_PCIE] = 1, [BAD_CABLE] = 10,	[CONGESTED_PORT] = 10,
	[IDLE_RAIL] = 10,
};

static enum trouble draw_fault(uint64_t *seed, enum trouble first)
{
	enum trouble fault = first;

	for (unsigned left = below(seed, 100); left >= percent_of[fault]; fault++)
		left -= percent_of[fault];
	return fault;
}

static void draw_crowding(struct job *job, uint64_t *seed)
{
	bool is_everywhere = happens(seed, 0.3);

	/* The job may have any number of its nodes on the crowded switches. */
	job->crowded.end_node = 1 + (int)below(seed, job->nodes + NODES_OF_A_SWITCH - 1);
	job->crowded.first_node = is_everywhere ? 0 : job->crowded.end_node - NODES_OF_A_SWITCH;
	if (is_everywhere)
		job->crowded.end_node = (int)job->nodes;
	job->crowded.rails = happens(seed, 0.5) ? 1U << below(seed, job->rails) : ~0U;
	job->crowded.factor = log_uniform(seed, 3, 100);
}

static void draw_course_of_fault(struct job *job, uint64_t *seed)
{
	static const double chance_to_be_fatal[FAULTS] = {
		[CRASHED_RANK] = 1, [LINK_FLAPS] = 0.5, [LINK_STAYS_DOWN] = 1, [GID_LOST] = 1,
		[GID_MOVED] = 1,    [LOST_ADAPTER] = 1, [SLOW_LINK] = 0.2,     [BAD_CABLE] = 0.3,
	};
	bool can_be_older = job->fault >= LINK_STAYS_DOWN && job->fault <= NARROW_PCIE;

	job->culprit = below(seed, job->nodes);
	job->rail = below(seed, job->rails_used);
	job->severity = uniform(seed);
	job->is_older = can_be_older && happens(seed, 0.3);
	job->is_since_boot = job->is_older && happens(seed, 0.5);
	job->is_fatal = !job->is_older && happens(seed, chance_to_be_fatal[job->fault]);
}

struct job job_draw(uint64_t seed, bool has_network_fault)
{
	static const unsigned rails[] = { 8, 8, 8, 8, 8, 8, 4, 4, 2, 1 };
	static const double with_storage[] = { 0, 0, 0.3, 1 };
	uint64_t state = seed_for(seed, has_network_fault);
	struct job job = { .seed = state };

	job.fault = draw_fault(&state, has_network_fault ? LINK_FLAPS : NO_FAULT);
	job.nodes = (unsigned)log_uniform(&state, 8, 1001);
	job.rails = rails[below(&state, 10)];
	job.rails_used = job.rails > 1 && happens(&state, 0.15) ? job.rails / 2 : job.rails;
	if (job.fault == IDLE_RAIL && job.rails_used == 1)
		job.rails = job.rails_used = 2;
	job.is_roce = happens(&state, 0.5) || job.fault == GID_LOST || job.fault == GID_MOVED;
	job.has_periodic_check = happens(&state, 0.5);
	job.seconds = log_uniform(&state, 300, DAY_S);
	job.load = log_uniform(&state, 0.03, 0.6);
	job.pipeline_stages = happens(&state, 0.5) ? 4U << below(&state, 2) : 1;
	job.share_with_storage = with_storage[below(&state, 4)];
	job.usual_distress = log_uniform(&state, 0.1, 10);
	if (happens(&state, 0.25))
		draw_crowding(&job, &state);
	draw_course_of_fault(&job, &state);
	/* All wait for the slowest, so every node moves less, and the same. */
	if (job.fault == SLOW_GPU || job.fault == SLOW_LINK || job.fault == NARROW_PCIE)
		job.load /= 2;
	return job;
}

/* What stays the same in the life of a healthy port. */
struct temper {
	double bit_error_rate; /* cables are tested to 1e-15, and most are far better */
	double waits, marks, pauses;
	double timeouts_an_hour, pcie_errors_an_hour;
};

static struct temper draw_temper(uint64_t *seed)
{
	struct temper temper;

	temper.bit_error_rate = log_uniform(seed, 1e-19, 1e-15);
	temper.waits = spread(seed, 10);
	temper.marks = spread(seed, 10);
	temper.pauses = happens(seed, 0.3) ? spread(seed, 100) : 0;
	temper.timeouts_an_hour = happens(seed, 0.2) ? log_uniform(seed, 0.1, 30) : 0;
	temper.pcie_errors_an_hour = happens(seed, 0.05) ? log_uniform(seed, 0.01, 5) : 0;
	return temper;
}

/* Adds what a healthy port counts while it moves @bytes each way. */
static void add_traffic(struct card *card, const struct temper *temper, double seconds,
			double bytes, double distress, uint64_t *seed)
{
	double packets = bytes / PACKET_BYTES, hours = seconds / HOUR_S;
	double errors = poisson(seed, temper->bit_error_rate * card->gbps * 1e9 * seconds);
	double timeouts =
		bytes > 0 ? poisson(seed, temper->timeouts_an_hour * hours * sqrt(distress)) : 0;
	double chatter = 200 * seconds; /* of ARP and the like, also on an idle port */

	card->totals[SENT_BYTES] += bytes * spread(seed, 1.05) + chatter;
	card->totals[RECEIVED_BYTES] += bytes * spread(seed, 1.05) + chatter;
	card->totals[SENT_PACKETS] += packets + seconds;
	card->totals[RECEIVED_PACKETS] += packets + seconds;
	card->totals[WAITS] += packets * 1e-2 * temper->waits * distress;
	card->totals[MARKS] += packets * 1e-5 * temper->marks * distress;
	card->totals[PAUSES_SENT] += packets * 1e-7 * temper->pauses * distress;
	card->totals[PAUSES_RECEIVED] += packets * 1e-6 * spread(seed, 10) * distress;
	card->totals[ACK_TIMEOUTS] += timeouts;
	card->totals[OUT_OF_ORDER] += poisson(seed, 2 * timeouts);
	card->totals[SYMBOL_ERRORS] += errors;
	card->totals[DAMAGED_PACKETS] += poisson(seed, errors / 4);
	card->totals[PCIE_CORRECTED] += poisson(seed, temper->pcie_errors_an_hour * hours);
}

/* A card as it is after other jobs. */
static struct card draw_used_card(unsigned position, double uptime_s, const struct temper *temper,
				  uint64_t *seed)
{
	struct card card = { .is_present = true,
			     .is_storage = position == MOST_RAILS,
			     .is_up = true,
			     .has_address = true,
			     .number = position,
			     .gbps = position == MOST_RAILS ? STORAGE_GBPS : RAIL_GBPS,
			     .pcie_width = 16,
			     .gid_index = 3 };

	add_traffic(&card, temper, uptime_s, uptime_s * log_uniform(seed, 1e7, 1e10), 1, seed);
	card.totals[LINKS_LOST] = poisson(seed, 0.5);
	card.totals[GAVE_UP] = poisson(seed, uptime_s / DAY_S / 5);
	return card;
}

static double bytes_of_rail(const struct job *job, unsigned node, unsigned rail)
{
	unsigned stage = node * job->pipeline_stages / job->nodes;
	bool is_an_end =
		job->pipeline_stages > 1 && (stage == 0 || stage == job->pipeline_stages - 1);
	bool is_culprits = node == job->culprit && rail == job->rail;
	bool was_left_out =
		job->fault == IDLE_RAIL ||
		(job->is_older && (job->fault == LINK_STAYS_DOWN || job->fault == GID_LOST));
	/* With a fixed GID index, or without its only rail, the job fails as it connects. */
	bool never_started =
		job->is_older &&
		(job->fault == GID_MOVED ||
		 (job->rails_used == 1 && job->fault != SLOW_LINK && job->fault != NARROW_PCIE));

	if (rail >= job->rails_used || (is_culprits && was_left_out) || never_started)
		return 0;
	return job->load * RAIL_GBPS * 1e9 / 8 * job->seconds * (is_an_end ? 0.5 : 1);
}

static double distress_of(const struct job *job, unsigned node, unsigned rail)
{
	bool is_crowded = (int)node >= job->crowded.first_node &&
			  (int)node < job->crowded.end_node && job->crowded.rails >> rail & 1;

	return job->usual_distress * (is_crowded ? job->crowded.factor : 1);
}

/* The part of a fault that lasts. */
static void break_card(const struct job *job, struct card *card)
{
	card->is_up = job->fault != LINK_STAYS_DOWN;
	card->has_address = job->fault != GID_LOST;
	card->is_present = job->fault != LOST_ADAPTER;
	card->gid_index += job->fault == GID_MOVED ? 2 : 0;
	card->gbps >>= job->fault == SLOW_LINK ? 1 + (job->severity > 0.7) : 0;
	card->pcie_width >>= job->fault == NARROW_PCIE ? 1 + (job->severity > 0.7) : 0;
}

/* From just what the specification allows, which is 1e-12, to a thousand times that. */
static double errors_of_bad_cable(const struct job *job)
{
	double seconds = job->is_fatal ? 60 : job->seconds;

	return scaled(job->severity, 1e-12, 1e-9) * RAIL_GBPS * 1e9 * seconds;
}

/* What a fault that comes during the job adds to the counters of its own port. */
static void count_fault(const struct job *job, struct card *card, double packets)
{
	if (job->fault == LINK_FLAPS)
		card->totals[LINKS_LOST] +=
			job->severity < 0.6 ? 1 : round(scaled(job->severity, 0.5, 10));
	if (job->fault == LINK_STAYS_DOWN || (job->fault == SLOW_LINK && job->is_roce))
		card->totals[LINKS_LOST]++;
	if (job->fault == SLOW_LINK && !job->is_roce)
		card->totals[RECOVERIES]++;
	if (job->fault == BAD_CABLE) {
		card->totals[SYMBOL_ERRORS] += errors_of_bad_cable(job);
		card->totals[DAMAGED_PACKETS] += errors_of_bad_cable(job) * job->load;
	}
	/*
	 * Alibaba saw 10,000 to 30,000 marks a second on one adapter. A pause lasts 84 us at most.
	 */
	if (job->fault == CONGESTED_PORT && job->is_roce && job->culprit % 2)
		card->totals[MARKS] += scaled(job->severity, 1e4, 3e4) * job->seconds;
	else if (job->fault == CONGESTED_PORT && job->is_roce)
		card->totals[PAUSES_SENT] += scaled(job->severity, 1e3, 1e4) * job->seconds;
	if (job->fault == CONGESTED_PORT && !job->is_roce)
		card->totals[WAITS] +=
			packets * 1e-2 * job->usual_distress * scaled(job->severity, 100, 2000);
}

/* What a fault does to the ports that talk to the culprit, and to the culprit's own. */
static void count_effects(const struct job *job, unsigned rail, struct card *card, uint64_t *seed)
{
	bool is_on_the_rail = rail == job->rail || job->fault == CRASHED_RANK;
	bool loses_packets = job->is_fatal || job->fault == LINK_FLAPS || job->fault == BAD_CABLE;

	if (!is_on_the_rail || rail >= job->rails_used)
		return;
	if (job->fault == SLOW_LINK || job->fault == NARROW_PCIE || job->fault == CONGESTED_PORT) {
		/* Senders are held back by a slow receiver. */
		card->totals[WAITS] += card->totals[WAITS] * uniform(seed) * 3;
		card->totals[PAUSES_RECEIVED] += card->totals[PAUSES_RECEIVED] * uniform(seed) * 3;
	}
	/* A ring has few peers, and a collective of all with all has everyone. */
	if (!loses_packets || !happens(seed, job->seed & 1 ? 1 : 4.0 / job->nodes))
		return;
	card->totals[ACK_TIMEOUTS] += log_uniform(seed, 7, 5000);
	card->totals[OUT_OF_ORDER] += log_uniform(seed, 1, 5000);
	card->totals[GAVE_UP] += job->is_fatal ? 1 + below(seed, 16) : 0;
	/* A cut-through switch passes damaged frames on to their destinations. */
	if (job->fault == BAD_CABLE && job->is_roce)
		card->totals[DAMAGED_PACKETS] +=
			poisson(seed, errors_of_bad_cable(job) * job->load /
					      (job->seed & 1 ? job->nodes : 4));
}

static void play_card(const struct job *job, unsigned node, unsigned position, double uptime_s,
		      struct machine at[MOMENTS], uint64_t *seed)
{
	struct temper temper = draw_temper(seed);
	struct card card = draw_used_card(position, uptime_s, &temper, seed), rises;
	bool is_culprits = node == job->culprit && position == job->rail;
	double bytes = card.is_storage ? job->seconds * log_uniform(seed, 1e4, 1e8)
				       : bytes_of_rail(job, node, position);

	if (is_culprits && job->is_since_boot)
		break_card(job, &card);
	/* Devices are numbered as they are found. */
	card.number -= node == job->culprit && job->is_since_boot && job->fault == LOST_ADAPTER &&
		       position > job->rail;
	at[LAST_CHECK].cards[position] = card;
	add_traffic(&card, &temper, CHECK_INTERVAL_S, 0, 1, seed);
	if (is_culprits && job->is_older && !job->is_since_boot) {
		break_card(job, &card);
		count_fault(job, &card, 0);
	}
	at[JOB_START].cards[position] = rises = card;

	memset(rises.totals, 0, sizeof(rises.totals));
	add_traffic(&rises, &temper, job->seconds, bytes, distress_of(job, node, position), seed);
	count_effects(job, position, &rises, seed);
	if (is_culprits && !job->is_older) {
		break_card(job, &card);
		count_fault(job, &rises, bytes / PACKET_BYTES);
	}
	for (enum count count = 0; count < COUNTS && at[JOB_START].cards[position].is_up; count++)
		card.totals[count] += rises.totals[count];
	at[JOB_END].cards[position] = card;
}

void job_play(const struct job *job, unsigned node, struct machine at[MOMENTS])
{
	uint64_t seed = seed_for(job->seed, node);
	double uptime_s = log_uniform(&seed, DAY_S, 90 * DAY_S);
	bool has_storage = happens(&seed, job->share_with_storage);

	memset(at, 0, MOMENTS * sizeof(*at));
	for (unsigned position = 0; position < MOST_CARDS; position++)
		if (position < job->rails || (position == MOST_RAILS && has_storage))
			play_card(job, node, position, uptime_s, at, &seed);
}
