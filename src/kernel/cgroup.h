/* Finds a process's cgroup, job and Kubernetes pod in the text of /proc/PID/cgroup. */
#pragma once

#include "base/limits.h"

#define CGROUP_ID_SIZE 40

struct cgroup {
	const char *path;	  /* points into the text; NULL if no line could be read */
	char job[JOB_ID_SIZE];	  /* any scheduler's job id, or empty */
	char pod[CGROUP_ID_SIZE]; /* the UID with its dashes, or empty */
};

/* Cuts @text into lines in place. Knows v1 and v2, with cgroupfs or systemd naming. */
void cgroup_parse(char *text, struct cgroup *out);
