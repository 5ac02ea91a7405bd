#include "by_hand.h"
#include "formats/tags.h"

/* Compares the facts, each as "name tag=value ... value;", and empties the report. */
static void assert_facts(const char *expected)
{
	struct facts facts = facts_of(&report.arena, &report);
	struct buffer out = { 0 };

	vec_each(fact, &facts) {
		put(&out, fact->name);
		vec_each(tag, &fact->tags)
			put(&out, formatted(" %s=%s", tag->name, tag->value));
		put(&out, formatted(" %u;", fact->value));
	}
	put_char(&out, '\0');
	assert_string_equal(out.bytes, expected);
	buffer_free(&out);
	arena_free(&report.arena);
	report = (struct snapshot){ 0 };
}

TEST(any_label_is_a_tag_but_for_those_of_processes)
{
	struct entity *pod = add_group(BY_POD, "0f3c", NULL);

	entity_add_text(pod, "key", "0f3c");
	entity_add_text(pod, "pod_name", "train-0");
	entity_add_text(add_group(BY_POD, "0f3c", "a0"), "device", "a0");
	entity_add_text(add_group(BY_USER, "alice", NULL), "group_by", "user");
	entity_add_text(add_process(7, "rank"), "state", "R");
	entity_add_number(add(ENTITY_HOST, NULL, NULL), "new_source", 3);
	assert_facts(
		"rdma_by_pod_info pod_uid=0f3c pod_name=train-0 1;rdma_host_info new_source=3 1;");
}

TEST(no_finding_is_a_series_twice)
{
	add_finding(HEALTH_CRITICAL, "a0", 0, "");
	add_finding(HEALTH_CRITICAL, NULL, 0, "");
	add_finding(HEALTH_WARNING, "a0", 0, "");
	add_finding(HEALTH_WARNING, "a0", 1, "");
	assert_facts("rdma_finding rule=rule device=a0 2;rdma_finding rule=rule 2;"
		     "rdma_finding rule=rule device=a0 port=1 1;");
}

GROUP(CASE(any_label_is_a_tag_but_for_those_of_processes), CASE(no_finding_is_a_series_twice))
