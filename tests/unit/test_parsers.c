#include <stdio.h>
#include <string.h>

#include "base/address.h"
#include "base/text.h"
#include "kernel/cgroup.h"
#include "kernel/gpud_reply.h"
#include "kernel/proc.h"
#include "kernel/sysfs.h"
#include "unit.h"

TEST(sysfs_texts)
{
	uint64_t number = 0;
	uint32_t small = 0;
	char mode[16];

	assert_true(sysfs_parse_link_mode("120 Gb/sec (12X FDR10)\n", mode, sizeof(mode)));
	assert_false(sysfs_parse_link_mode("10 Gb/sec", mode, sizeof(mode)) ||
		     sysfs_parse_link_mode("10 Gb/sec ()", mode, sizeof(mode)) ||
		     sysfs_parse_link_mode("10 Gb/sec (4X SD", mode, sizeof(mode)) ||
		     sysfs_parse_link_mode("10 Gb/sec (4X SDR SDR SDR SDR)", mode, sizeof(mode)));
	assert_string_equal(mode, "12X FDR10");
	assert_true(sysfs_parse_rate("2.5 Gb/sec (1X SDR)\n", &number));
	assert_int_equal(number, 2500000000);
	assert_true(sysfs_parse_rate("400 Gb/sec (4X NDR)\n", &number));
	assert_int_equal(number, 400000000000);
	assert_false(sysfs_parse_rate("0 GB/sec\n", &number) ||
		     sysfs_parse_rate("0 Gb/sec", &number));
	assert_true(sysfs_parse_state("4: ACTIVE\n", &small));
	assert_int_equal(small, 4);
	assert_false(sysfs_parse_state("ACTIVE", &small) || sysfs_parse_state("4", &small));
	assert_true(sysfs_parse_lid("0x1c\n", &small));
	assert_int_equal(small, 28);
	assert_false(sysfs_parse_lid("0x", &small) || sysfs_parse_lid("0x123456789", &small));
	assert_true(sysfs_parse_hugepage_size("hugepages-1048576kB", &number));
	assert_int_equal(number, 1 << 30);
	assert_false(sysfs_parse_hugepage_size("hugepages-kB", &number));
	assert_true(sysfs_is_pci_address("0000:1a:00.0") && sysfs_is_pci_address("10000:01:00.7"));
	assert_false(sysfs_is_pci_address("mlx5_core.sf.2"));
}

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

#define UID "0f0e0d0c-0b0a-4908-8706-050403020100"
#define SLICE_UID "0f0e0d0c_0b0a_4908_8706_050403020100"

TEST(jobs_and_pods_in_cgroup_paths)
{
	static const struct {
		const char *path, *job, *pod;
	} cases[] = {
		{ "/slurm/uid_1000/job_815/step_0", "815", "" },
		{ "/slurm_node1/uid_1000/job_815", "815", "" },
		{ "/system.slice/slurmstepd.scope/job_4711/step_batch/user/task_0", "4711", "" },
		{ "/system.slice/node1_slurmstepd.scope/job_4711/step_0/slurmstepd.scope/job_1",
		  "4711", "" },
		{ "/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0", "sEKNKTV3WPV500", "" },
		{ "/../../job_9/step_0", "9", "" },
		{ "/system.slice/slurmstepd.scope/system", "", "" },
		{ "/batch/job_5", "", "" },
		{ "/slurm/uid_1/job_5x", "", "" },
		{ "/user.slice/user-1.slice/user@1.service/slurmstepd.scope/job_5", "", "" },
		{ "/kubepods/burstable/pod" UID "/abc", "", UID },
		{ "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" SLICE_UID
		  ".slice/cri-containerd-1.scope",
		  "", UID },
		{ "/kubepods.slice/kubepods-pod" SLICE_UID ".slice", "", UID },
		{ "/../../pod" UID "/abc", "", UID },
		{ "/kubepods/pod0123456789abcdef0123456789abcdef/x", "",
		  "0123456789abcdef0123456789abcdef" },
		{ "/machine.slice/podman/pod12", "", "" },
		{ "/batch/pod" UID, "", "" },
		{ "/slurm/uid_1/job_5/kubepods/pod" UID, "5", "" },
		{ "/kubepods/pod" UID "/abc/slurmstepd.scope/job_5", "5", UID },
	};

	for (size_t i = 0; i < 2 * LENGTH(cases); i++) {
		char text[512];
		struct cgroup cgroup;

		snprintf(text, sizeof(text), i % 2 ? "0::%s\n" : "5:cpuset:/\n4:memory:%s\n0::/\n",
			 cases[i / 2].path);
		cgroup_parse(text, &cgroup);
		assert_string_equal(cgroup.path, cases[i / 2].path);
		assert_string_equal(cgroup.job, cases[i / 2].job);
		assert_string_equal(cgroup.pod, cases[i / 2].pod);
	}
}

TEST(on_a_hybrid_host_the_jobs_cgroup_is_the_one)
{
	char text[] = "2:freezer:/slurm/uid_1/job_2\n1:name=systemd:/system.slice/"
		      "slurmd.service\n0::/system.slice/slurmd.service\n";
	struct cgroup cgroup;

	cgroup_parse(text, &cgroup);
	assert_string_equal(cgroup.path, "/slurm/uid_1/job_2");
}

TEST(gpu_types)
{
	static const char *const bad[] = { "",	       "-1",	    "65",
					   "1",	       "1@a b",	    "1@a b 3@c d 3",
					   "1@a b 3x", "1@a \x1b 3" };
	struct gpud_types types = { 0 };

	assert_int_equal(
		gpud_parse_types("2@00000000:1A:00.0 H100 3@00000000:1B:00.0 A_100 1", &types), 0);
	assert_int_equal(types.count, 2);
	assert_string_equal(types.at[1].bus_id, "00000000:1B:00.0");
	assert_string_equal(types.at[1].name, "A_100");
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_int_equal(gpud_parse_types(bad[i], &types), -EBADMSG);
	vec_free(&types);
}

#define GPU "@50 -1 800 400 2 100 -1 800"

TEST(gpu_uses_in_both_versions)
{
	static const char *const bad[] = {
		"",
		GPU GPU,
		"#A 1 C 1 1 1 1 1" GPU,
		GPU "#X 1 C 1 1 1 1 1",
		GPU "#A 0 C 1 1 1 1 1",
		GPU "#A 1 C 1 1",
		"@101 1 1 1 1 1 1 1",
		"@-2 1 1 1 1 1 1 1",
	};
	struct gpud_uses uses = { 0 };

	assert_int_equal(gpud_parse_uses(GPU "#A 100 40 10 1234 64 128 2" GPU, 1, 2, &uses), 0);
	assert_int_equal(uses.count, 3);
	assert_true(uses.at[0].busy_percent == 50 && uses.at[0].memory_busy_percent == -1);
	assert_true(uses.at[0].total_kib == 800 && uses.at[0].used_kib == 400);
	assert_true(uses.at[1].pid == 100 && uses.at[1].busy_percent == 40 &&
		    uses.at[1].used_kib == 64);
	assert_true(uses.at[2].gpu == 1 && uses.at[2].pid == 0);

	assert_int_equal(
		gpud_parse_uses(GPU "#E 200 C 1 1 1 1 1#A 100 C 79 19 64 128 2", 2, 1, &uses), 0);
	assert_int_equal(uses.count, 2);
	assert_true(uses.at[1].pid == 100 && uses.at[1].busy_sum == 79 && uses.at[1].samples == 2);
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_int_equal(gpud_parse_uses(bad[i], 2, 1, &uses), -EBADMSG);
	vec_free(&uses);
}

TEST(gpu_addresses)
{
	static const char *const bad[] = { "",	    "@",      "host",	    ":1",
					   "host:", "host:0", "host:65536", "host:http" };
	struct address address;

	assert_true(address_parse("[::1]:59123", &address));
	assert_string_equal(address.name, "::1");
	assert_string_equal(address.port, "59123");
	assert_true(address_parse("@gpus", &address) && address.is_abstract);
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_false(address_parse(bad[i], &address));
}

GROUP(CASE(sysfs_texts), CASE(a_name_cannot_forge_the_fields_of_stat), CASE(status_and_limits),
      CASE(jobs_and_pods_in_cgroup_paths), CASE(on_a_hybrid_host_the_jobs_cgroup_is_the_one),
      CASE(gpu_types), CASE(gpu_uses_in_both_versions), CASE(gpu_addresses))
