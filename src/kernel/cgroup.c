#include "kernel/cgroup.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "base/text.h"
#include "tables/schedulers.h"

#define DIGITS "0123456789"
#define UUID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32

static bool is_like(const char *name, const char *glob)
{
	return fnmatch(glob, name, 0) == 0;
}

/* "podUID", or "kubepods-burstable-podUID.slice" with underscores for the dashes. */
static void find_pod(const char *name, char *pod)
{
	const char *id = name;

	if (is_like(name, "*kubepods*-pod*.slice*"))
		id = strstr(strstr(name, "kubepods"), "-pod") + 1;
	if (!text_take(&id, "pod"))
		return;

	size_t length = strspn(id, DIGITS "abcdef-_");

	if ((length != UUID_LENGTH && length != STATIC_POD_UID_LENGTH) ||
	    (id[length] && !is_like(id + length, ".slice*")))
		return;
	text_copy(pod, length + 1, id);
	for (char *at = pod; (at = strchr(at, '_'));)
		*at = '-';
}

/* The outermost id wins, because a job can make directories of any name below its own. */
static bool find_ids(const char *path, struct cgroup *out)
{
	char copy[PATH_MAX];
	const char *grandparent = "", *parent = "";
	char *rest = NULL;
	char job[JOB_ID_SIZE] = "";
	bool had_id = out->job[0] || out->pod[0], in_kubernetes = false;

	text_copy(copy, sizeof(copy), path);
	for (const char *name = strtok_r(copy, "/", &rest); name;
	     name = strtok_r(NULL, "/", &rest)) {
		/* systemd hands this one to its user, who could pose as any job there. */
		if (is_like(name, "user@*.service"))
			break;
		in_kubernetes |= is_like(name, "*kubepods*") || is_like(name, "..");
		if (in_kubernetes && !out->pod[0])
			find_pod(name, out->pod);
		/* A scheduler can run in a pod, but a pod inside a job is the job's doing. */
		if (scheduler_find_job(grandparent, parent, name, job))
			break;
		grandparent = parent;
		parent = name;
	}
	if (!out->job[0])
		memcpy(out->job, job, sizeof(job));
	return !had_id && (out->job[0] || out->pod[0]);
}

/* systemd leaves a controller at the unit, or at an ancestor where the unit does not need it. */
static bool is_moved(const char *controllers_path, const char *path)
{
	return controllers_path && controllers_path[1] &&
	       !(text_take(&path, controllers_path) && (!*path || *path == '/'));
}

void cgroup_parse(char *text, struct cgroup *out)
{
	/* v1 puts a process in several cgroups. These come in the order in which they say most. */
	enum {
		NONE,
		ROOT,
		OTHER,
		SYSTEMD,
		UNIFIED,
		WITH_ID
	} best = NONE, rank;
	const char *memory = NULL, *cpuset = NULL;

	*out = (struct cgroup){ 0 };
	for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';

		const char *controllers = strchr(line, ':');
		const char *path = controllers ? strchr(controllers + 1, ':') : NULL;

		if (!path || !text_take(&path, ":") || *path != '/')
			continue;
		memory = is_like(controllers, ":memory:*") ? path : memory;
		cpuset = is_like(controllers, ":cpuset:*") ? path : cpuset;
		if (find_ids(path, out))
			rank = WITH_ID;
		else if (!path[1])
			rank = ROOT;
		else if (text_take(&controllers, "::"))
			rank = UNIFIED;
		else
			rank = text_take(&controllers, ":name=systemd:") ? SYSTEMD : OTHER;
		if (rank > best) {
			best = rank;
			out->path = path;
		}
	}
	/* A scheduler may move a job in only these two, and leave systemd's line as it was. */
	if (best != WITH_ID && is_moved(memory, out->path))
		out->path = memory;
	else if (best != WITH_ID && is_moved(cpuset, out->path))
		out->path = cpuset;
}
