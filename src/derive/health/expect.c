#include "derive/health/expect.h"

struct candidate {
	const struct adapter_record *adapter;
	struct port_record *port;
	const struct expectation *meets; /* NULL while it is not spoken for */
};

NAMED_VEC(candidates, struct candidate);

/* Why a port may be one of those that are lacking, from the best reason to the worst. */
enum suspicion {
	HAS_FALLEN,  /* it was good enough, and is gone, down, slower or silent */
	LIKE_GOOD,   /* it is like a port that meets the expectation */
	SAME_MODEL,  /* another port or function of such a card, which may well be a spare */
	ANY_PORT,    /* when no port meets the expectation at all */
	UNSUSPECTED, /* such as a management adapter */
};

/* An active port of unknown speed is no evidence of a shortfall. */
static uint64_t speed_of(const struct candidate *candidate)
{
	return candidate->port->speed_bps ? candidate->port->speed_bps : UINT64_MAX;
}

static bool is_active(const struct candidate *candidate)
{
	return port_is_up(candidate->port);
}

static int by_speed(const void *a, const void *b)
{
	return ORDER(speed_of(a), speed_of(b));
}

/* A virtual function must not make up for a lost adapter, but a container may have nothing else. */
static struct candidates list_candidates(struct records *records, struct arena *arena)
{
	struct candidates all = { 0 };
	bool has_physical = false;

	vec_each(adapter, &records->adapters)
		has_physical |= !adapter->is_virtual && adapter->presence != UNSELECTED;
	vec_each(adapter, &records->adapters) {
		bool counts = adapter->presence != UNSELECTED &&
			      (!adapter->is_virtual || adapter->is_software || !has_physical);

		vec_each(port, &adapter->ports) {
			port->is_needed = false;
			if (counts)
				arena_add(arena, &all, (struct candidate){ adapter, port, NULL });
		}
	}
	return all;
}

/* Takes the slowest ports that will do. Returns how many it found. */
static size_t assign(struct candidates *all, const struct expectation *expected)
{
	size_t found = 0;

	vec_each(candidate, all) {
		if (found < expected->ports && !candidate->meets && is_active(candidate) &&
		    speed_of(candidate) >= expected->speed_bps) {
			candidate->meets = expected;
			found++;
		}
	}
	return found;
}

static enum suspicion suspicion_of(const struct candidates *all, const struct candidate *suspect,
				   const struct expectation *expected)
{
	const struct port_record *port = suspect->port;
	enum suspicion best = UNSUSPECTED;
	bool any_meets = false;

	if (suspect->meets || port->is_needed || suspect->adapter->is_virtual)
		return UNSUSPECTED;
	if (port->was_up && (!port->best_bps || port->best_bps >= expected->speed_bps))
		return HAS_FALLEN;
	if (!suspect->adapter->device)
		return UNSUSPECTED;
	vec_each(good, all) {
		if (good->meets != expected)
			continue;
		any_meets = true;
		if (like_key(good->adapter, good->port) == like_key(suspect->adapter, port))
			return LIKE_GOOD;
		if (good->adapter->model == suspect->adapter->model &&
		    good->port->is_ethernet == port->is_ethernet)
			best = SAME_MODEL;
	}
	return any_meets ? best : ANY_PORT;
}

/* Blames the ports under this suspicion that have a link, or those that have none. */
static size_t blame(struct candidates *all, const struct expectation *expected,
		    enum suspicion suspicion, bool with_link, size_t lacking)
{
	size_t count = 0;

	for (int pass = 0; pass < 2; pass++) {
		/* Of more spare ports than are lacking, none can be told to be the one. */
		if (pass && suspicion == SAME_MODEL && !with_link && count > lacking)
			return 0;
		vec_each(suspect, all) {
			struct port_record *port = suspect->port;

			if ((port->has_state && port->state >= PORT_STATE_INIT) != with_link ||
			    suspicion_of(all, suspect, expected) != suspicion)
				continue;
			count += !pass;
			port->is_needed = pass;
			port->needed_bps = expected->speed_bps;
		}
	}
	return MIN(count, lacking);
}

struct shortfall expect_ports(struct records *records, const struct config *config,
			      struct arena *arena)
{
	struct candidates all = list_candidates(records, arena);
	struct shortfall result = { .is_uncertain = records->list_is_partial };
	size_t meeting[LIMIT_EXPECTATIONS], silent = 0;

	vec_each(candidate, &all) {
		result.active += is_active(candidate);
		result.is_uncertain |= candidate->adapter->device && !candidate->port->has_state &&
				       !candidate->adapter->is_unresponsive;
	}
	vec_each(adapter, &records->adapters) {
		result.is_uncertain |= adapter->presence == IN_DOUBT ||
				       (adapter->device && !adapter->has_answered);
		silent += adapter->device && adapter->is_unresponsive && !adapter->ports.count;
	}
	if (!config->expected.count || result.is_uncertain)
		return result;
	vec_sort(&all, by_speed);
	for (size_t i = 0; i < config->expected.count; i++)
		meeting[i] = assign(&all, &config->expected.at[i]);
	for (size_t i = 0; i < config->expected.count; i++) {
		const struct expectation *expected = &config->expected.at[i];
		size_t lacking = expected->ports - meeting[i], hidden = MIN(lacking, silent);

		/* A device that has never answered has a finding, and at least one port. */
		silent -= hidden;
		lacking -= hidden;
		for (enum suspicion suspicion = 0; suspicion < UNSUSPECTED; suspicion++)
			for (int with_link = 1; with_link >= 0 && lacking; with_link--)
				lacking -= blame(&all, expected, suspicion, with_link, lacking);
		if (lacking && !result.unexplained) {
			result.unexplained = expected;
			result.meeting = meeting[i];
		}
	}
	return result;
}
