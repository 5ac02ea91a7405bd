/*
 * Builds a poll_state by hand, as sched/ would leave it, and runs derive() on it. There is one at
 * a time. Polls are a second apart, and a batch stays the latest until a test replaces it.
 */
#pragma once

#include "collect/port/ports.h"
#include "configure.h"
#include "derive/derive.h"

/* The poll that is being built. */
extern struct poll_state this_poll;
/* What derive() keeps from one poll to the next. */
extern struct derive_state remembered;

/* Takes what configured() takes. The first poll begins, with the host as its only subject. */
void polls_open(const char *const *lines, bool detailed);
void polls_close(void);
/* Ends this poll and begins the next. The snapshot lasts until a batch is replaced. */
const struct snapshot *poll_derive(void);

/* Adds the device that is registered under @key, or renames it. */
void poll_device(uint64_t key, const char *name);
void poll_remove(enum subject_kind kind, uint64_t key);
/* Adds the subject if it is new. Its collectors have not answered until they get a batch. */
struct result *poll_result(const struct collector *collector, uint64_t subject);
/* An empty batch of the collector's own type, which came promptly in this poll. */
void *poll_batch(const struct collector *collector, uint64_t subject);

/* The collector's run has outlasted its time, and goes on. A new batch ends it. */
void poll_hang(const struct collector *collector, uint64_t subject);

/* Port 1 of a new batch of ports_collector. */
struct entity *poll_port(uint64_t device);
/* A reading of a counter in a batch. It has the batch's time. */
struct reading *poll_count(struct entity *entity, enum metric_id id, uint64_t total);

/* The process with this pid, unless a test makes another with owner_of(). */
#define PROCESS(pid) owner_of(pid, pid)
/* A new lookup of a living process, which is in no job and has no memlock limit. */
struct process_batch *poll_process(owner_id id, const char *name);
/* A new list of PDs: one that is in use for each owner, up to a 0. */
void poll_pds_of(uint64_t device, const owner_id *owners);
#define poll_pds(device, ...) poll_pds_of(device, (const owner_id[]){ __VA_ARGS__, 0 })
/* A new dump, with a complete and empty list of QPs. */
struct res_qps_batch *poll_dump(uint64_t device);
struct res_count *poll_qps(struct res_qps_batch *dump, owner_id owner, uint64_t qps);

/* An entity of the last snapshot, or NULL. Keys that it lacks are NULL. */
const struct entity *derived(enum entity_kind kind, const char *key, const char *second_key);
/* A reading of the last snapshot's first entity that has these keys and that metric, or NULL. */
const struct reading *derived_reading(const char *key, const char *second_key, enum metric_id id);
/* Its value or rate, or NAN. */
double derived_value(const char *key, const char *second_key, enum metric_id id);
