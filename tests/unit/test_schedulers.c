/* The job ids of schedulers other than Slurm, and which line of cgroup v1 names a job's cgroup. */
#include <stdio.h>

#include "base/vec.h"
#include "kernel/cgroup.h"
#include "unit.h"

#define OCS "/ocs8012.slice/ocs8012-jobs.slice/"
#define AT_SERVICE "1:name=systemd:/system.slice/batch.service\n0::/system.slice/batch.service\n"

TEST(ids_and_array_indexes)
{
	static const struct {
		const char *path, *job;
	} cases[] = {
		{ "/pbs_jobs.service/jobid/4711.server", "4711" },
		{ "/pbs_jobs.service/jobid/4711[3].server.example.com/task", "4711[3]" },
		{ "/site.service/jobid/4711.server", "4711" },
		{ "/pbspro/4711.server", "4711" },
		{ "/pbs_jobs.service/jobs/4711", "4711" },
		{ "/pbs_jobs.service/jobs/4711.1/3", "4711" },
		{ "/pbs_jobs.service/jobs/4711.12/3", "4711.12" },
		{ "/pbs_jobs.service/jobs/4711[3].server", "4711[3]" },
		{ "/torque/9002.head.example", "9002" },
		{ "/torque/9002[10].head.example", "9002[10]" },
		{ "/torque/9002-10.head.example", "9002-10" },
		{ "/lsf/cluster1/job.4711.20.1700000000", "4711" },
		{ "/lsf/cluster1/job.19[3].20.1700000000", "19[3]" },
		{ "/UGE/4711.1", "4711.1" },
		{ "/UGE/4711.25/master", "4711.25" },
		{ OCS "ocs8012.4711.scope", "4711" },
		{ OCS "ocs8012.4711.3.scope", "4711.3" },
		{ OCS "ocs8012-jobs-4711.slice/ocs8012.4711.master.scope", "4711" },

		{ "/pbs_jobs.service/jobid/4711.server/torque/1.x", "4711" },
		{ "/pbs_jobs.service/jobid", "" },
		{ "/pbs_jobs.service/jobid/4711[.server", "" },
		{ "/pbs_jobs.service/jobid/4711[].server", "" },
		{ "/pbs_jobs.service/jobid/123456789012345678901.server", "" },
		{ "/system.slice/ci.service/jobs/4711", "" },
		{ "/lsf/job.4711.1.1", "" },
		{ "/UGE/4711", "" },
		{ "/user.slice/user-1.slice/user@1.service/torque/9002.head", "" },
	};

	for (size_t i = 0; i < 2 * LENGTH(cases); i++) {
		char text[512];
		struct cgroup cgroup;

		snprintf(text, sizeof(text),
			 i % 2 ? "0::%s\n" : "5:cpuset:/\n4:memory:%s\n" AT_SERVICE,
			 cases[i / 2].path);
		cgroup_parse(text, &cgroup);
		assert_string_equal(cgroup.job, cases[i / 2].job);
		assert_string_equal(cgroup.path, cases[i / 2].path);
	}
}

TEST(on_v1_a_process_is_where_memory_or_cpuset_has_moved_it)
{
	static const struct {
		const char *lines, *path;
	} cases[] = {
		{ "5:cpuset:/\n4:memory:/htcondor/slot1_10\n", "/htcondor/slot1_10" },
		{ "5:cpuset:/htcondor/slot2\n4:memory:/system.slice\n", "/htcondor/slot2" },
		{ "5:cpuset:/c/1\n4:memory:/system.slice/batch.service\n", "/c/1" },
		{ "4:memory:/system.slice/batch.service/7\n", "/system.slice/batch.service/7" },
		{ "3:freezer:/torque/9002.head\n4:memory:/system.slice/other\n",
		  "/torque/9002.head" },
		/* systemd leaves a controller at an ancestor of the unit that does not need it. */
		{ "5:cpuset:/\n4:memory:/system.slice\n", "/system.slice/batch.service" },
		{ "3:freezer:/elsewhere\n", "/system.slice/batch.service" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		char text[512];
		struct cgroup cgroup;

		snprintf(text, sizeof(text), "%s" AT_SERVICE, cases[i].lines);
		cgroup_parse(text, &cgroup);
		assert_string_equal(cgroup.path, cases[i].path);
	}
}

GROUP(CASE(ids_and_array_indexes), CASE(on_v1_a_process_is_where_memory_or_cpuset_has_moved_it))
