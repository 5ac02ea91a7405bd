#include "tables/schedulers.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "base/vec.h"

#define DIGITS "0123456789"
#define MOST_DIGITS 20
#define SLUID_LENGTH 14

/*
 * The first row that fits wins. Parents are globs, and from inside a cgroup namespace ".." stands
 * for one whose name we cannot see. In a name, braces enclose the id, and:
 *
 *   #  is a number
 *   %  is a number, which may have an array index, as in 4711[3]
 *   @  is a SLUID
 *   *  is all the rest
 */
static const struct {
	const char *grandparent, *parent, *name;
} rows[] = {
	/* Slurm on cgroup v2, then on v1 */
	{ "*", "*slurmstepd.scope", "job_{#}" },
	{ "*", "*slurmstepd.scope", "{@}" },
	{ "*", "..", "job_{#}" },
	{ "*", "..", "{@}" },
	{ "slurm*", "uid_*", "job_{#}" },
	{ "..", "uid_*", "job_{#}" },

	/* OpenPBS and PBS Pro on v1, where a site may rename the service */
	{ "*.service", "jobid", "{%}.*" },
	{ "*", "pbspro", "{%}.*" },
	/* PBS Pro on v2: a plain job ends in ".1", and other numbers tell subjobs apart */
	{ "*pbs*.service", "jobs", "{%}" },
	{ "*pbs*.service", "jobs", "{%}.1" },
	{ "*pbs*.service", "jobs", "{%.#}" },
	{ "*pbs*.service", "jobs", "{%}.*" },

	/* Torque */
	{ "*", "torque", "{%}.*" },
	{ "*", "torque", "{#-#}.*" },

	/* LSF, below the cluster's name */
	{ "lsf", "*", "job.{%}.*" },

	/* Univa and Altair Grid Engine, as JOB.TASK */
	{ "*", "UGE", "{#.#}" },
	/* Open Cluster Scheduler, whose names hold its port; a parallel job has a slice */
	{ "*", "ocs*-jobs.slice", "ocs#.{#}.scope" },
	{ "*", "ocs*-jobs.slice", "ocs#.{#.#}.scope" },
	{ "*", "ocs*-jobs.slice", "ocs#-jobs-{#}.slice" },
	{ "*", "ocs*-jobs.slice", "ocs#-jobs-{#.#}.slice" },
};

static size_t number_length(const char *text)
{
	size_t length = strspn(text, DIGITS);

	return length <= MOST_DIGITS ? length : 0;
}

/* How much of @text one character of a row's name matches; 0 if it does not. */
static size_t match_length(char symbol, const char *text)
{
	size_t number = number_length(text);
	size_t index = number && text[number] == '[' ? number_length(text + number + 1) : 0;

	switch (symbol) {
	case '#':
		return number;
	case '%':
		return index && text[number + 1 + index] == ']' ? number + index + 2 : number;
	case '@':
		return *text == 's' && strspn(text + 1, DIGITS "ABCDEFGHJKMNPQRSTVWXYZ") ==
					       SLUID_LENGTH - 1
			       ? SLUID_LENGTH
			       : 0;
	case '*':
		return strlen(text);
	default:
		return *text == symbol;
	}
}

static bool match_name(const char *pattern, const char *name, char id[JOB_ID_SIZE])
{
	const char *start = name, *end = name;

	for (; *pattern; pattern++) {
		size_t length = match_length(*pattern, name);

		if (*pattern == '{')
			start = name;
		else if (*pattern == '}')
			end = name;
		else if (length)
			name += length;
		else
			return false;
	}
	if (*name || end - start >= JOB_ID_SIZE)
		return false;
	text_copy(id, (size_t)(end - start) + 1, start);
	return true;
}

bool scheduler_find_job(const char *grandparent, const char *parent, const char *name,
			char id[JOB_ID_SIZE])
{
	/* Every id has a digit or is a SLUID, which spares most directories the globs. */
	if (!strpbrk(name, DIGITS) && !match_length('@', name))
		return false;
	for (size_t i = 0; i < LENGTH(rows); i++)
		if (fnmatch(rows[i].parent, parent, 0) == 0 &&
		    fnmatch(rows[i].grandparent, grandparent, 0) == 0 &&
		    match_name(rows[i].name, name, id))
			return true;
	return false;
}
