#include <unistd.h>

#include "unit.h"

#define MOST_SECONDS 120

int main(void)
{
	/* A broken ring or pool may never finish, and should fail rather than hang. */
	alarm(MOST_SECONDS);

	int failed = 0;

	failed += test_base();
	failed += test_counters();
	failed += test_docs();
	failed += test_dump_policy();
	failed += test_entities();
	failed += test_escape();
	failed += test_events();
	failed += test_faults();
	failed += test_groups();
	failed += test_health();
	failed += test_indexed_table();
	failed += test_memlock();
	failed += test_netlink();
	failed += test_options();
	failed += test_owners();
	failed += test_packets();
	failed += test_parsers();
	failed += test_pool();
	failed += test_psn();
	failed += test_rates();
	failed += test_retries();
	failed += test_ring();
	failed += test_schedulers();
	failed += test_shared_bytes();
	failed += test_system();
	failed += test_table();
	failed += test_trace();
	failed += test_traffic();
	return failed != 0;
}
