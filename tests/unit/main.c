#include <unistd.h>

#include "unit.h"

#define MOST_SECONDS 120

int main(void)
{
	/* A broken ring or pool may never finish, and should fail rather than hang. */
	alarm(MOST_SECONDS);

	int failed = test_base() + test_counters() + test_docs() + test_escape() + test_groups() +
		     test_netlink() + test_options() + test_parsers() + test_pool() + test_ring() +
		     test_system() + test_table();

	return failed != 0;
}
