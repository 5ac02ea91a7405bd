/* usage: unit [TEXT]. Runs the tests of every file, or of those whose names contain TEXT. */
#include <string.h>
#include <unistd.h>

#include "unit.h"

#define MOST_SECONDS 120

extern const struct unit_group __start_unit_groups[], __stop_unit_groups[];

int main(int argc, char **argv)
{
	int failed = 0, groups = 0;

	/* A broken mailbox or pool may never finish, and should fail rather than hang. */
	alarm(MOST_SECONDS);
	for (const struct unit_group *group = __start_unit_groups; group != __stop_unit_groups;
	     group++) {
		if (argc > 1 && !strstr(group->file, argv[1]))
			continue;
		failed += group->run();
		groups++;
	}
	return failed || !groups;
}
