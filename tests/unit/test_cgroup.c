#include <stdio.h>
#include <string.h>

#include "base/vec.h"
#include "kernel/cgroup.h"
#include "unit.h"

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

GROUP(CASE(jobs_and_pods_in_cgroup_paths), CASE(on_a_hybrid_host_the_jobs_cgroup_is_the_one))
