/* The text of /proc/PID/cgroup. */
#include "kernel/cgroup.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = as_text(data, size);
	struct cgroup cgroup;

	cgroup_parse(text, &cgroup);
	require(!cgroup.path || (cgroup.path[0] == '/' && !strchr(cgroup.path, '\n')));
	require(!cgroup.job[strspn(cgroup.job, "s0123456789[].-ABCDEFGHJKMNPQRSTVWXYZ")]);
	require(!cgroup.pod[strspn(cgroup.pod, "0123456789abcdef-")]);
	free(text);
	return 0;
}
