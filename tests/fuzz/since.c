/* The file of --since: as it is, and as the lines between a right first and last one. */
#include <inttypes.h>
#include <stdio.h>

#include "fuzz.h"
#include "since/since_text.h"

/* Returns what a run would write that has read @text and changed nothing; NULL if it is refused. */
static char *rewrite(const char *text)
{
	struct since since = { 0 };
	struct records records = { 0 };

	if (since_parse(text, &since, &records)) {
		require(!since.counters.count && !since.stuck.count && !records.adapters.count);
		return NULL;
	}

	char *written = since_format(&since, &records);

	require(written != NULL);
	vec_each(adapter, &records.adapters)
		vec_each(port, &adapter->ports)
			vec_each(history, &port->past.histories) {
				history_add(history, UINT64_MAX, since.time_ns);
				require(history_within(history, DAY_NS).count > 0);
			}
	since_free(&since);
	records_free(&records);
	return written;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *lines = as_text(data, size), *body = NULL, *whole = NULL;

	free(rewrite(lines));
	require(asprintf(&body, "rdmastat-since 1\n%s", lines) > 0);
	require(asprintf(&whole, "%send %" PRIu64 "\n", body, hash_text(body)) > 0);

	char *once = rewrite(whole), *twice = once ? rewrite(once) : NULL;

	require(!once || (twice && strcmp(once, twice) == 0));
	free(twice);
	free(once);
	free(whole);
	free(body);
	free(lines);
	return 0;
}
