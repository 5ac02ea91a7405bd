#include "derive/health/expect.h"

struct candidate {
	const struct adapter_record *adapter;
	struct port_record *port;
	const struct expectation *meets; /* NULL while it is not spoken for */
};

NAMED_VEC(candidates, struct candidate);

/* Why a port may be one of those that are lacking, from the best reason to the worst. */
enum suspicion {
	HAS_FALLEN, /* it was good enough, and is gone, down, slower or silent */
	LIKE_GOOD, /* like a port that meets the expectation or, if none does, like enough others */
	SAME_MODEL,  /* another port or function of such a card, which may well be a spare */
	ANY_PORT,    /* when no port meets the expectation at all */
	UNSUSPECTED, /* such as a management adapter */
};

/* A port whose state could not be read. That of an adapter that is gone or hangs is of no use. */
static bool is_unknown(const struct candidate *candidate)
{
	const struct adapter_record *adapter = candidate->adapter;

	return !candidate->port->has_state &&
	       (adapter->presence == IN_DOUBT || (adapter->device && !adapter->is_unresponsive));
}

/* A port's speed or, while that is unknown, its best; 0 if it has never had one. */
static uint64_t known_speed(const struct port_record *port)
{
	return port->has_state && port->speed_bps ? port->speed_bps : port->best_bps;
}

/* What is unknown is no evidence of a shortfall, so these two assume the best. */
static uint64_t speed_of(const struct candidate *candidate)
{
	return known_speed(candidate->port) ? known_speed(candidate->port) : UINT64_MAX;
}

static bool is_active(const struct candidate *candidate)
{
	return port_is_up(candidate->port) || is_unknown(candidate);
}

static int by_speed(const void *a, const void *b)
{
	return ORDER(speed_of(a), speed_of(b));
}

/* A virtual function must not make up for a lost adapter, but a container may have nothing else. */
static struct candidates list_candidates(struct records *records, bool has_expect,
					 struct arena *arena)
{
	struct candidates all = { 0 };
	bool has_physical = false;

	vec_each(adapter, &records->adapters)
		has_physical |= !adapter->is_virtual && adapter->presence != UNSELECTED;
	vec_each(adapter, &records->adapters) {
		bool counts = adapter->presence != UNSELECTED && adapter->presence != GIVEN_AWAY &&
			      (!adapter->is_virtual || adapter->is_software || !has_physical);

		vec_each(port, &adapter->ports) {
			port->is_needed = false;
			port->matters = !has_expect && port->was_up;
			if (counts && !port->is_management)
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
	size_t like = 0;

	if (suspect->meets || port->is_needed || suspect->adapter->is_virtual)
		return UNSUSPECTED;
	if (port->was_up && (!port->best_bps || port->best_bps >= expected->speed_bps))
		return HAS_FALLEN;
	if (!suspect->adapter->device)
		return UNSUSPECTED;
	vec_each(good, all) {
		bool is_like =
			like_key(good->adapter, good->port) == like_key(suspect->adapter, port);

		like += is_like;
		if (good->meets != expected)
			continue;
		any_meets = true;
		if (is_like)
			return LIKE_GOOD;
		if (good->adapter->model == suspect->adapter->model &&
		    good->port->is_ethernet == port->is_ethernet)
			best = SAME_MODEL;
	}
	if (any_meets)
		return best;
	return like >= expected->ports ? LIKE_GOOD : ANY_PORT;
}

static bool is_suspect(const struct candidates *all, const struct candidate *candidate,
		       const struct expectation *expected, enum suspicion suspicion, bool with_link)
{
	const struct port_record *port = candidate->port;

	return (port->has_state && port->state >= PORT_STATE_INIT) == with_link &&
	       suspicion_of(all, candidate, expected) == suspicion;
}

/* Blames the ports under this suspicion that have a link, or those that have none. */
static size_t blame(struct candidates *all, const struct expectation *expected,
		    enum suspicion suspicion, bool with_link, size_t lacking)
{
	size_t count = 0;

	vec_each(candidate, all)
		count += is_suspect(all, candidate, expected, suspicion, with_link);
	/* Of more spare ports than are lacking, none can be told to be the one. */
	if (suspicion == SAME_MODEL && !with_link && count > lacking)
		return 0;
	vec_each(candidate, all) {
		if (!is_suspect(all, candidate, expected, suspicion, with_link))
			continue;
		candidate->port->matters = candidate->port->is_needed = true;
		candidate->port->needed_bps = expected->speed_bps;
	}
	return MIN(count, lacking);
}

/* A port matters unless enough others are known to reach the speed that is expected. */
static void mark_essential(struct candidates *all, const struct expectations *expected)
{
	size_t wanted = 0;

	for (const struct expectation *each = expected->at; each < expected->at + expected->count;
	     each++) {
		size_t able = 0;

		wanted += each->ports;
		vec_each(candidate, all)
			able += is_active(candidate) &&
				known_speed(candidate->port) >= each->speed_bps;
		vec_each(candidate, all) {
			size_t others = able - (known_speed(candidate->port) >= each->speed_bps);

			candidate->port->matters |= is_active(candidate) && others < wanted &&
						    speed_of(candidate) >= each->speed_bps;
		}
	}
}

static const char *doubt_of(const struct candidates *all, struct arena *arena)
{
	vec_each(candidate, all)
		if (candidate->meets && (is_unknown(candidate) || (candidate->meets->speed_bps &&
								   !candidate->port->speed_bps)))
			return arena_printf(arena, "the %s of %s:%u is unknown",
					    is_unknown(candidate) ? "state" : "speed",
					    candidate->adapter->name,
					    (unsigned)candidate->port->number);
	return NULL;
}

/* @silent devices have never answered. Each has a finding, and at least one port. */
static void find_shortfall(struct shortfall *result, struct candidates *all,
			   const struct expectations *expected, size_t silent)
{
	/* While ports may be hidden, only one that has fallen is known to be lacking. */
	enum suspicion too_weak = result->is_uncertain ? LIKE_GOOD : UNSUSPECTED;
	size_t meeting[LIMIT_EXPECTATIONS];

	vec_sort(all, by_speed);
	mark_essential(all, expected);
	for (size_t i = 0; i < expected->count; i++)
		meeting[i] = assign(all, &expected->at[i]);
	result->is_met = true;
	for (size_t i = 0; i < expected->count; i++) {
		size_t lacking = expected->at[i].ports - meeting[i], hidden = MIN(lacking, silent);

		result->is_met &= !lacking;
		silent -= hidden;
		lacking -= hidden;
		for (enum suspicion suspicion = 0; suspicion < too_weak; suspicion++)
			for (int with_link = 1; with_link >= 0 && lacking; with_link--)
				lacking -=
					blame(all, &expected->at[i], suspicion, with_link, lacking);
		if (lacking && !result->unexplained && !result->is_uncertain) {
			result->unexplained = &expected->at[i];
			result->meeting = meeting[i];
		}
	}
}

struct shortfall expect_ports(struct records *records, const struct config *config,
			      struct arena *arena)
{
	bool has_expect = config->expected.count && !expectations_allow_none(&config->expected);
	struct candidates all = list_candidates(records, has_expect, arena);
	struct shortfall result = { .is_uncertain = records->list_is_partial };
	size_t silent = 0;

	vec_each(candidate, &all) {
		result.active += port_is_up(candidate->port);
		result.is_uncertain |= is_unknown(candidate);
	}
	vec_each(adapter, &records->adapters) {
		result.is_uncertain |= adapter->device && !adapter->has_answered;
		silent += adapter->is_unresponsive && !adapter->ports.count;
	}
	if (has_expect) {
		find_shortfall(&result, &all, &config->expected, silent);
		result.doubt = doubt_of(&all, arena);
	}
	vec_each(adapter, &records->adapters) {
		bool has_had_state = false;

		adapter->matters = false;
		vec_each(port, &adapter->ports) {
			has_had_state |= port->was_up || port->was_down;
			adapter->matters |= port->matters;
		}
		/* An adapter that has never answered cannot be known to be a spare. */
		adapter->matters |= !has_had_state && !result.is_met;
	}
	return result;
}
