/* What a trace remembers, and where it puts a value. */
#include "formats/trace.h"
#include "unit.h"

#define START_NS (1000 * SECOND_NS)

static void sample(struct trace *trace, const char *device, uint64_t seconds, double rate)
{
	trace_sample(trace, &(struct entity){ ENTITY_PORT, .keys = { device, "1" } },
		     &(struct reading){ &metrics[TX_BYTES], rate,
					.time_ns = START_NS + seconds * SECOND_NS },
		     SECOND_NS);
}

/* Compares the ends of the events so far, from their times on, and forgets them. */
static void assert_written(struct trace *trace, const char *expected)
{
	char ends[1024] = "", *end = ends;

	put_char(&trace->text, '\0');
	for (const char *at = trace->text.bytes; (at = strstr(at, "\"ts\":")); at++)
		end = mempcpy(end, at, strcspn(at, "\n") + 1);
	assert_string_equal(ends, expected);
	trace->text.length = 0;
}

TEST(a_rate_stands_at_the_start_of_its_interval_and_is_not_repeated)
{
	struct trace trace = { .host = "node1" };

	sample(&trace, "a0", 0, NAN);
	assert_written(&trace, "\"ts\":1000000000,\"args\":{\"name\":\"node1 a0:1\"}}\n");
	sample(&trace, "a0", 1, 1e9);
	sample(&trace, "a0", 2, 1e9);
	sample(&trace, "a0", 4, 0);
	assert_written(&trace, "\"ts\":1000000000,\"args\":{\"Gb/s\":8}}\n"
			       "\"ts\":1002000000,\"args\":{\"Gb/s\":0}}\n");
	trace_free(&trace);
}

TEST(a_track_whose_readings_stop_does_not_keep_its_last_value)
{
	struct trace trace = { .host = "node1" };

	sample(&trace, "a0", 0, NAN);
	sample(&trace, "a0", 1, 1e9);
	trace.text.length = 0;
	trace_follow(&trace, &(struct snapshot){ .time_ns = START_NS + 3 * SECOND_NS });
	assert_written(&trace, "");
	trace_follow(&trace, &(struct snapshot){ .time_ns = START_NS + 60 * SECOND_NS });
	assert_written(&trace, "\"ts\":1001000001,\"args\":{\"Gb/s\":0}}\n"
			       "\"ts\":1001000000,\"cat\":\"event\",\"s\":\"p\","
			       "\"args\":{\"severity\":\"warning\"}}\n");
	trace_free(&trace);
}

TEST(ports_and_jobs_that_have_left_are_forgotten)
{
	struct trace trace = { .host = "node1" };

	for (uint64_t second = 0; second < 1000; second++) {
		struct snapshot snapshot = { .time_ns = START_NS + second * SECOND_NS };
		struct entity *job = entity_new(&snapshot.entities, &snapshot.arena, ENTITY_GROUP);
		char name[NUMBER_SIZE];

		text_put_u64(name, second);
		job->grouping = BY_JOB;
		job->keys[0] = name;
		sample(&trace, name, second, 1);
		trace_follow(&trace, &snapshot);
		arena_free(&snapshot.arena);
	}
	assert_false(trace.text.failed);
	assert_int_equal(trace.spans.count, 1);
	assert_in_range(trace.tracks.count, 1, 10);
	assert_in_range(trace.processes.count, 2, 10);
	trace_free(&trace);
}

GROUP(CASE(a_rate_stands_at_the_start_of_its_interval_and_is_not_repeated),
      CASE(a_track_whose_readings_stop_does_not_keep_its_last_value),
      CASE(ports_and_jobs_that_have_left_are_forgotten))
