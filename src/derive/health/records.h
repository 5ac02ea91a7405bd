/*
 * What the health rules know of each adapter and port. A record outlives the device's registration
 * and its name, and keeps each fact until it is read again. Times are on the monotonic clock.
 */
#pragma once

#include "collect/device/pcie.h"
#include "collect/device/sensors.h"
#include "collect/host/pci_bus.h"
#include "collect/host/uverbs.h"
#include "collect/port/gids.h"
#include "derive/health/history.h"
#include "derive/owners/usage.h"
#include "tables/states.h"

enum rule_id {
	RULE_MISSING,
	RULE_UNRESPONSIVE,
	RULE_DOWN,
	RULE_INIT,
	RULE_SLOW,
	RULE_FLAPPING,
	RULE_LINK_ERRORS,
	RULE_PCIE_LINK,
	RULE_PCIE_ERRORS,
	RULE_TEMPERATURE,
	RULE_BOND,
	RULE_PAUSE,
	RULE_GID,
	RULE_UVERBS,
	RULE_SATURATED,
	RULE_COUNT
};

/* For each rule, the worst that has been notified and has not cleared since. */
struct told {
	enum health of[RULE_COUNT];
	bool covers_flap; /* the link down that `flapping` counts was told while it lasted */
};

#define ADAPTER_ID_SIZE 64
#define JOBS_SIZE 64

struct port_record {
	uint64_t number;

	/* Its past, which --since keeps. */
	bool is_ethernet, is_bond, has_netdev_speed;
	bool was_up, was_down;		      /* ever; and when it was last read */
	uint64_t best_bps, previous_best_bps; /* the second only in the poll after the first rose */
	struct error_history link_downs, symbol_errors, damaged, recoveries, pause_storms;
	uint64_t pausing_ns; /* when it last paused its switch for over half the time */
	bool has_first_gid, first_gid_is_ipv4;
	uint32_t first_gid_index;

	/* As it was last read. */
	bool has_state, is_uplink;
	uint32_t state, phys_state; /* the second is 0 where unknown */
	uint64_t speed_bps;	    /* 0 unless it is up, and the speed is known */
	char mode[LINK_MODE_SIZE];  /* width and lane speed, such as "4X NDR"; or empty */
	uint32_t bond_links, bond_links_up;
	bool has_backup_links; /* so the bond's speed is that of one member */
	uint64_t pausing_since_ns;
	unsigned saturated, told_saturated; /* a bit for each enum link_error */
	struct told told;

	/* In this poll. */
	struct entity *entity;	    /* NULL if it was not read */
	const struct port_gid *gid; /* NULL if its table is unknown */
	bool is_forgotten;
	bool is_needed; /* Expect is not met, and this port is why */
	uint64_t needed_bps;
};

enum presence {
	PRESENT,
	IN_DOUBT,   /* not listed, but the list or the PCI bus cannot be trusted in this poll */
	UNSELECTED, /* by this run, which leaves its record as it is */
	GONE,
	NEVER_SEEN, /* an InfiniBand function without an RDMA device; its name is its address */
	FORGOTTEN   /* its absence is no fault, so the record ends with this poll */
};

struct adapter_record {
	uint64_t serial;

	/* Its past, which --since keeps. */
	char name[DEVICE_NAME_SIZE];
	char id[ADAPTER_ID_SIZE]; /* its PCI address, else its GUID, else empty */
	bool has_pci, is_identified;
	bool is_virtual;	   /* the rules ask of it only that it responds */
	bool is_software;	   /* rxe or siw, which are virtual too */
	uint64_t registration;	   /* the device's key */
	uint64_t model;		   /* a hash of its board_id and its driver */
	uint64_t seen_ns, gone_ns; /* when it was last listed, and first missed */
	uint64_t spanning_ns;	   /* since when it has had several wires, or 0 */
	char jobs[JOBS_SIZE];	   /* those on it when it was last listed */
	struct error_history correctable, uncorrectable;
	TABLE(struct port_record) ports;

	/* As it was last read. */
	bool has_answered, is_unresponsive;
	struct told told;

	/* In this poll. */
	enum presence presence;
	const struct device_view *view; /* NULL unless it is present */
	const char *former_name;	/* NULL unless it has just been renamed */
};

/* All zeros is a start without a past. */
struct records {
	TABLE(struct adapter_record) adapters;
	uint64_t last_serial;
	bool list_is_partial; /* in this poll, so that no adapter can be missed */
};

/* Brings the records up to date with a poll, whose ports and devices are in @snapshot. */
void records_update(struct records *records, struct snapshot *snapshot,
		    const struct poll_state *poll, const struct usage *usage);
/* Takes what this poll has read of an adapter that is present. */
void record_readings(struct adapter_record *adapter, const struct device_usage *device,
		     const struct poll_state *poll);
/* Ends the records that are marked as forgotten. */
void records_sweep(struct records *records);

static inline void records_free(struct records *records)
{
	vec_each(adapter, &records->adapters)
		table_free(&adapter->ports);
	table_free(&records->adapters);
}

static inline bool port_is_up(const struct port_record *port)
{
	return port->has_state && port_state_is_up(port->state);
}
