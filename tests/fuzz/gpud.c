/* The GPU daemon's replies, as they come from its socket. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/address.h"
#include "fuzz.h"
#include "kernel/gpud.h"
#include "kernel/gpud_reply.h"

static void parse(const char *text, unsigned version)
{
	struct gpud_types types = { 0 };
	struct gpud_uses uses = { 0 };

	require(gpud_parse_types(text, &types) || types.count <= LIMIT_GPUS);
	for (size_t gpus = 1; gpus <= 2; gpus++)
		if (gpud_parse_uses(text, version, gpus, &uses) == 0)
			vec_each(use, &uses)
				require(use->gpu < gpus && use->busy_percent <= 100 &&
					use->used_kib >= -1);
	vec_free(&types);
	vec_free(&uses);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = as_text(data, size);
	struct arena arena = { 0 };
	unsigned version;
	int ends[2];

	parse(text, 1);
	parse(text, 2);
	free(text);

	require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	require(write(ends[1], data, size) == (ssize_t)size && shutdown(ends[1], SHUT_WR) == 0);
	if (gpud_ask(ends[0], 'S', 0, &arena, &version, &text) == 0)
		parse(text, version);
	arena_free(&arena);
	close(ends[0]);
	close(ends[1]);
	return 0;
}
