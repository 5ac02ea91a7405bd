/*
 * usage: simulate_job healthy|faulty SEED
 * Prints the reports that Slurm's epilog would leave of a made-up job, and on standard error the
 * truth: the number of nodes, the fault, the culprit and the circumstances.
 */
#include <stdio.h>

#include "config/options.h"
#include "single_run.h"

#define FIRST_CHECK_S 1000

static void report_node(const struct config *config, const struct job *job, unsigned node,
			struct buffer *report)
{
	struct machine at[MOMENTS];
	char host[16];
	char *nodes_record = NULL;

	job_play(job, node, at);
	snprintf(host, sizeof(host), "n%04u", node);

	struct single_run run = { host, &at[LAST_CHECK], job->is_roce, .uptime_s = FIRST_CHECK_S };

	if (job->has_periodic_check)
		run.nodes_record = nodes_record = single_run(config, &run);
	run.machine = &at[JOB_START];
	run.uptime_s += CHECK_INTERVAL_S;

	char *jobs_record = single_run(config, &run);

	run.machine = &at[JOB_END];
	run.uptime_s += job->seconds;
	run.own_record = jobs_record;
	run.report = report;
	single_run(config, &run);
	free(jobs_record);
	free(nodes_record);
}

int main(int argc, char **argv)
{
	struct config config = { .remembers = true };
	struct buffer report = { 0 };
	char error[MESSAGE_SIZE];
	uint64_t seed;

	if (argc != 3 || !text_to_u64(argv[2], &seed) ||
	    option_set(&config, option_by_key("GroupBy"), "GroupBy", "none", error))
		return EXIT_FAILURE;
	config_finish(&config, true);

	struct job job = job_draw(seed, strcmp(argv[1], "faulty") == 0);

	fprintf(stderr, "%u %s n%04u %s %s %s\n", job.nodes, fault_names[job.fault], job.culprit,
		job.has_periodic_check ? "checked" : "unchecked",
		job.is_roce ? "RoCE" : "InfiniBand",
		job.is_older   ? "older"
		: job.is_fatal ? "fatal"
			       : "survived");
	for (unsigned node = 0; node < job.nodes && !report.failed; node++) {
		report.length = 0;
		report_node(&config, &job, node, &report);
		fwrite(report.bytes, 1, report.length, stdout);
	}

	bool has_failed = report.failed;

	buffer_free(&report);
	config_free(&config);
	return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
