/*
 * Turns snapshots into Trace Event JSON, in its array form, which viewers read even when it is cut
 * off. Each port, device or GPU is a "process" with a counter track for each metric. No I/O.
 */
#pragma once

#include "buffer.h"

/* Set .host; the rest starts as zeros. It remembers only what the latest snapshots had. */
struct trace {
	const char *host;
	struct buffer text; /* the caller writes it out, and empties it */
	bool has_events;
	TABLE(struct trace_process) processes;
	TABLE(struct trace_track) tracks;
	TABLE(struct trace_span) spans;
};

/* Adds a sample of a reading that comes every @interval_ns. */
void trace_sample(struct trace *trace, const struct entity *entity, const struct reading *reading,
		  uint64_t interval_ns);
/* Begins and ends the groups' spans, adds the events, and ends the tracks that have dried up. */
void trace_follow(struct trace *trace, const struct snapshot *snapshot);
/* Ends all that is open, and the array. */
void trace_close(struct trace *trace, uint64_t time_ns);
void trace_free(struct trace *trace);
