#include "unit.h"

int main(void)
{
	int failed = test_base() + test_counters() + test_docs() + test_escape() + test_groups() +
		     test_netlink() + test_options() + test_parsers() + test_pool() + test_ring();

	return failed != 0;
}
