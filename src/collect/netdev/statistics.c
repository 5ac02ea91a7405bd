#include "collect/netdev/statistics.h"

#include <math.h>

#include "base/hash.h"
#include "kernel/link_reports.h"

static bool has_metric(const struct statistics *self, const struct metric *metric)
{
	vec_each(statistic, &self->used)
		if (statistic->metric == metric && !(statistic->flags & ALIAS_FALLBACK))
			return true;
	return false;
}

static void use_if_known(struct statistics *self, uint32_t index, const ethtool_name name,
			 struct batch *out)
{
	struct statistic statistic = { .index = index, .priority = -1, .rate = NAN };

	memcpy(statistic.name, name, sizeof(ethtool_name));
	if (strcmp(statistic.name, PROOF_OF_PORT_STATISTICS) == 0)
		arena_add(&out->arena, &self->used, statistic);
	for (const struct netdev_alias *row = netdev_aliases;
	     row < netdev_aliases + netdev_alias_count; row++) {
		statistic.metric = netdev_alias_match(row, statistic.name, &statistic.priority);
		statistic.flags = row->flags;
		if (statistic.metric)
			arena_add(&out->arena, &self->used, statistic);
	}
}

/*
 * Drops each fallback whose metric has a better statistic. Adds an unlisted statistic, which a
 * small request fills, for each metric that has none.
 */
static void choose_sources(struct statistics *self, struct batch *out)
{
	static const struct statistic unlisted[] = {
		{ &metrics[FEC_UNCORRECTED], NOT_LISTED, "the uncorrectable blocks of FEC", -1,
		  .flags = ALIAS_SMALL },
		{ &metrics[LINK_DOWNS], NOT_LISTED, "the link's own count", -1,
		  .flags = ALIAS_SMALL },
		{ &metrics[PORT_PFC_PRIORITIES], NOT_LISTED, "the setting in DCB", -1,
		  .flags = ALIAS_SMALL },
	};

	for (size_t i = self->used.count; i--;) {
		struct statistic *statistic = &self->used.at[i];

		if (statistic->flags & ALIAS_FALLBACK && has_metric(self, statistic->metric))
			*statistic = self->used.at[--self->used.count];
	}
	vec_each(statistic, &self->used)
		statistic->flags &= ~(unsigned)ALIAS_FALLBACK;
	for (size_t i = 0; i < LENGTH(unlisted); i++)
		if (!has_metric(self, unlisted[i].metric))
			arena_add(&out->arena, &self->used, unlisted[i]);
}

/* Gives @statistic what is known of it from before it changed its place. False if it is new. */
static bool carry_over(const struct statistics *before, struct statistic *statistic)
{
	vec_each(old, &before->used) {
		if (old->metric == statistic->metric && strcmp(old->name, statistic->name) == 0) {
			uint32_t index = statistic->index;

			*statistic = *old;
			statistic->index = index;
			return true;
		}
	}
	return false;
}

static int list_names(struct statistics *self, const struct statistics_reader *reader,
		      uint32_t count)
{
	struct statistics listed = { self->netdev_hash, .count = count };
	ethtool_name *names = arena_alloc(&reader->out->arena, count * sizeof(*names));
	int err = !count  ? 0
		  : names ? ethtool_list_statistics(reader->netdev, count, names)
			  : -ENOMEM;

	if (err)
		return err;
	for (uint32_t i = 0; i < count; i++)
		use_if_known(&listed, i, names[i], reader->out);
	choose_sources(&listed, reader->out);
	vec_each(statistic, &listed.used)
		if (!carry_over(self, statistic))
			self->reads = 0;
	self->count = count;
	self->used = listed.used;
	return 0;
}

/* Counting the names costs commands too, so the last count is tried first. */
static int find_names(struct statistics *self, const struct statistics_reader *reader)
{
	uint32_t count = self->count;
	int err = count ? list_names(self, reader, count) : -EAGAIN;

	if (err != -EAGAIN)
		return err;
	err = ethtool_count_statistics(reader->netdev, &count);
	return err ? err : list_names(self, reader, count);
}

static bool is_needed(const struct statistics_reader *reader, const struct statistic *statistic)
{
	return statistic_is_needed(reader->in->config, reader->link, statistic->metric);
}

/* Has @statistic moved within the last slow interval? */
static bool is_moving(const struct statistics_reader *reader, const struct statistic *statistic)
{
	return statistic->moved_ns &&
	       reader->out->started_ns < statistic->moved_ns + reader->in->config->slow_interval_ns;
}

/* Must @statistic be read on each poll while it moves? The rules can wait for a slow poll. */
static bool needs_true_rates(const struct statistics_reader *reader,
			     const struct statistic *statistic)
{
	return is_needed(reader, statistic) && statistic->metric->scope != SCOPE_PORT &&
	       statistic->metric->id != LINK_DOWNS &&
	       config_reports(reader->in->config, statistic->metric->id);
}

static void take_value(struct statistic *statistic, uint64_t value, uint64_t read_ns,
		       bool ends_window)
{
	/* A driver may give 0 link downs for a command that failed. */
	if (statistic->metric == &metrics[LINK_DOWNS] && !value)
		value = statistic->value;
	if (statistic->read_ns && value != statistic->value)
		statistic->moved_ns = read_ns;
	statistic->value = value;
	statistic->read_ns = read_ns;
	if (!ends_window)
		return;
	if (statistic->from_ns)
		statistic->rate = value < statistic->from_value
					  ? NAN
					  : (double)(value - statistic->from_value) /
						    ns_to_seconds(read_ns - statistic->from_ns);
	statistic->from_value = value;
	statistic->from_ns = read_ns;
}

/* mlx5 lists only the priorities that have PFC, so one that jumps may have become another. */
static bool may_have_changed_places(const struct statistics *self,
				    const struct statistics_reader *reader, const uint64_t *values)
{
	vec_each(statistic, &self->used) {
		if (statistic->index == NOT_LISTED || !statistic->read_ns)
			continue;

		uint64_t value = values[statistic->index];

		if (value < statistic->value ||
		    (statistic->priority >= 0 && value > statistic->value &&
		     !is_moving(reader, statistic)))
			return true;
	}
	return false;
}

static int read_values(struct statistics *self, const struct statistics_reader *reader)
{
	uint32_t count = self->count;
	uint64_t *values = arena_alloc(&reader->out->arena, count * sizeof(*values));
	int err = values ? ethtool_read_statistics(reader->netdev, count, values) : -ENOMEM;
	uint64_t read_ns = now_ns();

	if (err == -EAGAIN ||
	    (!err && !reader->is_due && may_have_changed_places(self, reader, values))) {
		int listing_err = find_names(self, reader);

		err = listing_err ? listing_err : self->count != count ? -EAGAIN : err;
	}
	if (err)
		return err;
	vec_each(statistic, &self->used) {
		if (statistic->index == NOT_LISTED)
			continue;

		uint64_t value = values[statistic->index];
		/* After a failed command mlx5 repeats its last reply, now out of date. */
		bool is_stale = value == statistic->listed_value && value < statistic->value;
		/* A bit error rate needs a long window, once it has had a first. */
		bool ends_window = statistic->metric != &metrics[PORT_RAW_BER] ||
				   reader->in->is_slow_poll || self->reads < 2;

		statistic->listed_value = value;
		if (!is_stale)
			take_value(statistic, value, read_ns, ends_window);
	}
	self->reads++;
	self->has_paused = false;
	return 0;
}

static enum link_count count_of(const struct statistic *statistic)
{
	switch (statistic->metric->id) {
	case TX_PAUSE:
		return COUNT_TX_PAUSE;
	case RX_PAUSE:
		return COUNT_RX_PAUSE;
	case FEC_CORRECTED_BITS:
		return COUNT_CORRECTED_BITS;
	case FEC_UNCORRECTED:
		return COUNT_UNCORRECTED_BLOCKS;
	case PORT_PFC_PRIORITIES:
		return COUNT_PFC_MASK;
	default:
		return COUNT_LINK_DOWNS;
	}
}

/* Reads @statistic by a small request. Returns false if there is no answer. */
static bool ask(const struct statistics_reader *reader, struct link_report *report,
		struct statistic *statistic)
{
	enum link_count count = count_of(statistic);

	batch_check(reader->out,
		    link_report_ask(&reader->in->env->sockets, reader->netdev, count, report));
	if (!report->has[count])
		return false;
	statistic->has_answered = true;
	take_value(statistic, report->counts[count], now_ns(), true);
	return true;
}

static bool is_of_pauses(const struct statistic *statistic)
{
	return statistic->metric && statistic->metric->scope == SCOPE_NETDEV &&
	       (statistic->priority >= 0 || statistic->metric->kind == METRIC_GAUGE);
}

/* The frames say whether any other statistic of pauses is new. Returns true if one must be read. */
static bool follow_pauses(struct statistics *self, const struct statistics_reader *reader,
			  struct link_report *report)
{
	bool has_answer = false, has_news = false;

	vec_each(statistic, &self->used) {
		uint64_t before = statistic->value;

		if (!(statistic->flags & ALIAS_SMALL) || count_of(statistic) > COUNT_RX_PAUSE)
			continue;
		if (ask(reader, report, statistic))
			has_answer = true;
		else if (statistic->has_answered)
			return true; /* no total may stand on the word of a failed request */
		self->has_paused |= statistic->value != before;
	}
	vec_each(statistic, &self->used) {
		if (!is_of_pauses(statistic))
			continue;
		has_news |= self->has_paused && needs_true_rates(reader, statistic);
		if (has_answer && !self->has_paused)
			take_value(statistic, statistic->value, now_ns(), true);
	}
	return has_news;
}

/* Reads what small requests give. Returns true if all the values must be read nonetheless. */
static bool ask_small_requests(struct statistics *self, const struct statistics_reader *reader,
			       struct link_report *report)
{
	bool has_small_requests = false, wants_pauses = false;

	vec_each(statistic, &self->used) {
		if (statistic->index == NOT_LISTED)
			continue;
		if (!(statistic->flags & ALIAS_SMALL) && needs_true_rates(reader, statistic) &&
		    is_moving(reader, statistic))
			return true;
		has_small_requests |= statistic->flags & ALIAS_SMALL;
		wants_pauses |= is_needed(reader, statistic) &&
				(is_of_pauses(statistic) || statistic->metric->id == TX_PAUSE ||
				 statistic->metric->id == RX_PAUSE);
	}
	if (!has_small_requests || (wants_pauses && follow_pauses(self, reader, report)))
		return true;
	vec_each(statistic, &self->used)
		if (statistic->index != NOT_LISTED && needs_true_rates(reader, statistic) &&
		    is_moving(reader, statistic) && !ask(reader, report, statistic))
			return true;

	uint64_t before = self->uncorrected_blocks;

	/* What FEC could not repair comes free with what it could, and tells of lost frames. */
	if (report->has[COUNT_UNCORRECTED_BLOCKS])
		self->uncorrected_blocks = report->counts[COUNT_UNCORRECTED_BLOCKS];
	return self->uncorrected_blocks != before;
}

/* The link downs need no new read while the carrier has not fallen. */
static bool needs_values(struct statistics *self, const struct statistics_reader *reader,
			 struct link_report *report)
{
	bool is_due = reader->is_due || !self->reads, is_any_needed = false;

	vec_each(statistic, &self->used)
		is_any_needed |= statistic->index != NOT_LISTED && is_needed(reader, statistic) &&
				 (is_due || statistic->metric->id != LINK_DOWNS);
	/* It takes a second read to tell which of them move. */
	return is_any_needed &&
	       (is_due || self->reads < 2 || ask_small_requests(self, reader, report));
}

int statistics_update(struct statistics *self, const struct statistics *last,
		      const struct statistics_reader *reader)
{
	struct link_report report = { 0 };

	*self = last ? *last : (struct statistics){ .netdev_hash = hash_text(reader->netdev) };
	if (last)
		arena_copy_items(&reader->out->arena, &self->used, &last->used);

	int err = reader->is_due ? find_names(self, reader) : 0;

	if (reader->has_retrained)
		self->reads = 0;
	vec_each(statistic, &self->used) {
		bool has_failed = statistic->has_answered && !statistic->read_ns;

		/* What FEC corrects while a link trains says nothing about its margin. */
		if (reader->has_retrained && statistic->metric == &metrics[PORT_RAW_BER])
			statistic->from_ns = 0;
		if (!err && statistic->index == NOT_LISTED && is_needed(reader, statistic) &&
		    (reader->is_due || has_failed || is_moving(reader, statistic)) &&
		    !ask(reader, &report, statistic))
			statistic->read_ns = 0;
	}
	if (err || !needs_values(self, reader, &report))
		return err;
	err = read_values(self, reader);
	/* The names have just been renewed. */
	return err == -EAGAIN && self->count ? read_values(self, reader) : err;
}

bool statistics_are_counted(const struct statistics *self)
{
	bool needs_proof = false, any_moved = false;

	vec_each(statistic, &self->used) {
		needs_proof |= !statistic->metric;
		any_moved |= statistic->value != 0;
	}
	return any_moved || !needs_proof;
}
