/* rdmacompare, from the bytes that it reads to both forms of its answer. */
#include <sys/mman.h>
#include <unistd.h>

#include "answer.h"
#include "fuzz.h"
#include "intake.h"

static void require_lines_of_text(struct buffer *out, bool is_one_line)
{
	require(!out->failed && out->length && out->bytes[out->length - 1] == '\n');
	for (size_t i = 0; i + 1 < out->length; i++)
		require((unsigned char)out->bytes[i] >= ' ' ||
			(out->bytes[i] == '\n' && !is_one_line));
	buffer_free(out);
}

static void give_answers(struct fleet *fleet)
{
	struct answer answer;
	struct buffer text = { 0 }, json = { 0 };

	answer_find(&answer, fleet);
	answer_put_text(&text, &answer);
	answer_put_json(&json, &answer);
	require_lines_of_text(&text, false);
	require_lines_of_text(&json, true);
	require(answer.conclusion != CONCLUSION_NODE || answer.found.suspects.count);
	answer_free(&answer);
}

/* The input's first line, if it is short, is also the list of --nodes. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *list = as_text(data, size);
	struct fleet fleet = { 0 };
	int fd = memfd_create("reports", MFD_CLOEXEC);

	list[strcspn(list, "\n")] = '\0';
	if (strlen(list) < 16)
		fleet_expect(&fleet, list);
	require(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
	require(intake_read(&fleet, fd, "input") == 0);
	fleet_close(&fleet);
	if (fleet.nodes.count)
		give_answers(&fleet);
	fleet_free(&fleet);
	close(fd);
	free(list);
	return 0;
}
