/* rdmacompare: reads the reports of many nodes, and says how they differ. */
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#include "answer.h"
#include "base/failure.h"
#include "complaint.h"
#include "intake.h"

static const char help[] =
	"Usage: rdmacompare [OPTIONS] [FILE...]\n"
	"Reads the reports of `rdmastat -f json` from files or standard input, and says which\n"
	"node is the odd one, or the likely cause of a job's trouble.\n"
	"\n"
	"  -n, --nodes LIST     the nodes that should report, such as 'gpu[01-64]'\n"
	"  -f, --format FORMAT  text (the default) or json\n"
	"  -h, --help           show this text\n"
	"  -V, --version        show the version\n"
	"\n"
	"Examples:\n"
	"  clush -a rdmastat -f json | rdmacompare\n"
	"  rdmacompare --nodes 'gpu[01-64]' /var/log/rdma-jobs/4712.*.json\n"
	"\n"
	"The exit status is 0 if there is no suspect, victim or difference, 1 if there is, and 2\n"
	"for wrong usage or no readable report.\n";

struct request {
	bool wants_json;
	const char *self_description; /* to print instead of an answer, or NULL */
};

static bool take_option(int letter, struct request *request, struct fleet *fleet)
{
	const char *fault;

	switch (letter) {
	case 'n':
		fault = fleet_expect(fleet, optarg);
		return !fault || tell("--nodes '%.100s': %s", optarg, fault);
	case 'f':
		request->wants_json = strcmp(optarg, "json") == 0;
		return request->wants_json || strcmp(optarg, "text") == 0 ||
		       tell("--format '%.100s': expected text or json", optarg);
	case 'h':
		request->self_description = help;
		return true;
	case 'V':
		request->self_description = "rdmacompare " RDMA_VERSION "\n";
		return true;
	default:
		return tell("see rdmacompare --help");
	}
}

static bool take_options(int argc, char **argv, struct request *request, struct fleet *fleet)
{
	static const struct option options[] = { { "nodes", required_argument, NULL, 'n' },
						 { "format", required_argument, NULL, 'f' },
						 { "help", no_argument, NULL, 'h' },
						 { "version", no_argument, NULL, 'V' },
						 { 0 } };

	for (int letter; (letter = getopt_long(argc, argv, "n:f:hV", options, NULL)) != -1;)
		if (!take_option(letter, request, fleet))
			return false;
	if (!request->self_description && optind == argc && isatty(STDIN_FILENO))
		return tell("give it files, or pipe reports into it; see rdmacompare --help");
	return true;
}

static void read_file(struct fleet *fleet, const char *path)
{
	bool is_input = strcmp(path, "-") == 0;
	const char *name = is_input ? "standard input" : path;
	int fd = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	int err = fd < 0 ? -errno : intake_read(fleet, fd, name);

	if (err)
		tell("cannot read %s: %s", name, error_text(err));
	if (fd >= 0 && !is_input)
		close(fd);
}

static enum exit_status print(const char *bytes, size_t length, enum exit_status status)
{
	if (fwrite(bytes, 1, length, stdout) == length && fflush(stdout) == 0)
		return status;
	tell("cannot write to standard output: %s", error_text(-errno));
	return EXIT_NO_ANSWER;
}

static enum exit_status give_answer(const struct request *request, struct fleet *fleet)
{
	struct answer answer;
	struct buffer text = { 0 };

	fleet_close(fleet);
	if (!fleet->nodes.count) {
		tell("no readable report; expected the output of rdmastat -f json");
		return EXIT_NO_ANSWER;
	}
	answer_find(&answer, fleet);
	(request->wants_json ? answer_put_json : answer_put_text)(&text, &answer);
	need_memory(!text.failed && !answer.found.arena.failed);

	enum exit_status status = print(text.bytes, text.length,
					answer_has_odd_node(&answer) ? EXIT_ODD : EXIT_ALIKE);

	buffer_free(&text);
	answer_free(&answer);
	return status;
}

int main(int argc, char **argv)
{
	struct request request = { 0 };
	struct fleet fleet = { 0 };
	enum exit_status status;

	if (!take_options(argc, argv, &request, &fleet)) {
		status = EXIT_NO_ANSWER;
	} else if (request.self_description) {
		status = print(request.self_description, strlen(request.self_description),
			       EXIT_ALIKE);
	} else {
		if (optind == argc)
			read_file(&fleet, "-");
		for (int i = optind; i < argc; i++)
			read_file(&fleet, argv[i]);
		status = give_answer(&request, &fleet);
	}
	fleet_free(&fleet);
	return (int)status;
}
