#include <string.h>

#include "kernel/proc.h"
#include "unit.h"

TEST(a_name_cannot_forge_the_fields_of_stat)
{
	struct proc_stat stat;

	assert_true(proc_parse_stat(
		"7 (a) R 1 (\n) S 1 7 7 0 -1 4194560 9 0 0 0 1 2 0 0 15 -5 3 0 98765 1 2\n",
		&stat));
	assert_string_equal(stat.name, "a) R 1 (\n");
	assert_int_equal(stat.state, 'S');
	assert_true(stat.nice == -5);
	assert_int_equal(stat.threads, 3);
	assert_int_equal(stat.start_ticks, 98765);
	assert_false(proc_parse_stat("7 (a) S 1 7", &stat) || proc_parse_stat("7 )a( S", &stat));
}

TEST(status_and_limits)
{
	struct proc_status status;
	uint64_t bytes;

	assert_true(proc_parse_status(
		"Name:\tVmPin: 1 kB\nTgid:\t40\nUid:\t1000\t0\t0\t0\nNSpid:\t41\t2\nVmSize:\t  900 "
		"kB\n"
		"VmLck:\t 0 kB\nVmPin:\t 4096 kB\nVmRSS:\t 30 kB\nRssFile:\t 10 kB\nRssShmem:\t 5 "
		"kB\n"
		"HugetlbPages:\t 2048 kB\nCapEff:\t0000000000004000\n",
		&status));
	assert_true(status.tgid == 40 && status.uid == 1000);
	assert_true(status.has_memory && status.is_nested && status.has_cap_ipc_lock);
	assert_int_equal(status.pinned_bytes, 4 << 20);
	assert_int_equal(status.shared_bytes, 15 * 1024);
	assert_int_equal(status.hugetlb_bytes, 2 << 20);

	/* A line that the buffer cut is not a figure. */
	assert_true(proc_parse_status("Tgid:\t4\nUid:\t0\nNSpid:\t4\nCapEff:\t3fff\nVmSize:\t9",
				      &status));
	assert_false(status.has_memory || status.is_nested || status.has_cap_ipc_lock);
	assert_false(proc_parse_status("Name:\tx\n", &status));

	assert_true(proc_parse_memlock(
		"Max open files 1 2 files\nMax locked memory  65536  unlimited  bytes\n", &bytes));
	assert_int_equal(bytes, 65536);
	assert_true(proc_parse_memlock("Max locked memory  unlimited  unlimited  bytes\n", &bytes));
	assert_true(bytes == UINT64_MAX);
}

GROUP(CASE(a_name_cannot_forge_the_fields_of_stat), CASE(status_and_limits))
