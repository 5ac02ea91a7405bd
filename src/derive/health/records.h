/*
 * What the health rules know of each adapter and port. A record outlives the device's registration
 * and its name, and keeps each fact until it is read again. Times are on the monotonic clock.
 */
#pragma once

#include "collect/port/gids.h"
#include "derive/health/history.h"
#include "derive/owners/usage.h"
#include "tables/rules.h"

#define ADAPTER_ID_SIZE 64
#define JOBS_SIZE 64
#define PLACE_SIZE 24

/* A rule's finding, kept so that it stands while the rule cannot tell. */
struct finding_record {
	uint64_t rule;
	enum health severity;	    /* fine until it has held for long enough */
	uint64_t began_ns, seen_ns; /* its first evidence, and its last */
	uint64_t due_ns;	    /* when it will have held for long enough */
	uint64_t critical_ns;	    /* the last evidence of critical damage, or 0 */
	bool is_held;		    /* a check has drained the node for it */
	bool is_change, is_quiet;   /* see struct rule_result */
	char summary[96], problem[256], advice[128];
};

/* The part of a record that follows from the rules' rows. */
struct past {
	TABLE(struct history) histories; /* of the counters among their inputs */
	TABLE(struct finding_record) findings;
};

struct port_record {
	uint64_t number;

	/* Its past, which --since keeps. */
	bool is_ethernet, is_bond, has_netdev_speed;
	bool was_up, was_down; /* ever; and when it was last read */
	uint64_t best_bps;
	uint64_t speed_bps; /* when it was last read; 0 unless it was up, and the speed known */
	uint32_t bond_links, bond_links_up;
	bool has_backup_links; /* so the bond's speed is that of one member */
	bool has_first_gid, first_gid_is_ipv4;
	uint32_t first_gid_index, best_mtu;
	bool is_management;
	char guid[PLACE_SIZE], mac[PLACE_SIZE], netdev[NETDEV_NAME_SIZE];
	uint32_t lid;
	struct past past;

	/* As it was last read. */
	bool has_state;
	uint32_t state;
	bool counts_true_downs; /* rather than a carrier's, or those of a bond's members */
	uint64_t outage_ns;	/* the last poll that found a link of it down, or just back */

	/* In this poll. */
	struct entity *entity;	    /* NULL if it was not read */
	const struct port_gid *gid; /* NULL if its table is unknown */
	bool matters;		    /* only such a port's findings can be critical */
	bool is_needed;		    /* Expect is not met, and this port is why */
	uint64_t needed_bps;
};

enum presence {
	PRESENT,
	IN_DOUBT,   /* not listed, but the list or the PCI bus cannot be trusted in this poll */
	UNSELECTED, /* by this run, which leaves its record as it is */
	GONE,
	NEVER_SEEN, /* a PCI function without an RDMA device; its name is its address */
	GIVEN_AWAY, /* its absence is no fault, but its damage is remembered */
	FORGOTTEN   /* its absence is no fault, so its record ends */
};

enum key_source {
	KEY_FROM_UNKNOWN,
	KEY_FROM_NETLINK,
	KEY_FROM_SYSFS,
	KEY_FROM_SAVED_TREE
};

struct adapter_record {
	uint64_t serial;

	/* Its past, which --since keeps. */
	char name[DEVICE_NAME_SIZE];
	char id[ADAPTER_ID_SIZE]; /* see adapter_id() */
	char guid[PLACE_SIZE], slot[PLACE_SIZE];
	bool has_pci, is_identified, had_uverbs;
	bool is_transient;	    /* its host takes it away at will, so no rule judges it */
	bool is_virtual;	    /* only the rules FOR_VIRTUAL judge it */
	bool is_software;	    /* rxe or siw, which are virtual too */
	uint64_t registration;	    /* the device's key, */
	enum key_source key_source; /* which compares only with keys from the same source */
	uint64_t registered_ns;	    /* when that was first seen */
	uint64_t registrations, fatal_errors; /* those that came after the record began */
	uint64_t model;			      /* a hash of its board_id and its driver */
	uint64_t seen_ns, gone_ns;	      /* when it was last listed, and first missed */
	uint64_t spanning_ns;		      /* since when it has had several links, or 0 */
	char jobs[JOBS_SIZE];		      /* those on it when it was last listed */
	struct past past;
	TABLE(struct port_record) ports;

	/* As it was last read. */
	bool has_answered, is_unresponsive;

	/* In this poll. */
	enum presence presence;
	bool matters;
	enum choice has_uverbs;		   /* UNSAID while the entries are unknown */
	const struct device_usage *device; /* NULL unless it is present */
};

/* All zeros is a start without a past. */
struct records {
	TABLE(struct adapter_record) adapters;
	struct past host;
	uint64_t last_serial;
	uint64_t judged_ns;	  /* when the last poll ended, in this process or an earlier one */
	uint64_t period_began_ns; /* the same, for a run that reports the time since; else 0 */
	bool is_inherited;	  /* from the node's record, which alone goes on holding a drain */
	bool list_is_partial;	  /* in this poll, so that no adapter can be missed */
};

void records_free(struct records *records);
void adapter_record_free(struct adapter_record *adapter);
void past_free(struct past *past);

/*
 * Like devices have the same board_id, driver and PCI function number, and like ports also the same
 * number, link layer and bonding. @port is NULL for a device.
 */
uint64_t like_key(const struct adapter_record *adapter, const struct port_record *port);

/* NULL unless the adapter is present. */
static inline const struct entity *adapter_entity(const struct adapter_record *adapter)
{
	return adapter->device ? adapter->device->view->entity : NULL;
}

static inline bool port_is_up(const struct port_record *port)
{
	return port->has_state && port_state_is_up(port->state);
}

static inline bool port_lacks_member(const struct port_record *port)
{
	return port->bond_links_up < port->bond_links;
}
