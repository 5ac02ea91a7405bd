/* The host's entity, on a host unlike the one that runs the test. */
#include <unistd.h>

#include "configure.h"
#include "report/scene.h"

static long page_bytes; /* 0 for the real size */

long __real_sysconf(int name);
long __wrap_sysconf(int name)
{
	return name == _SC_PAGESIZE && page_bytes ? page_bytes : __real_sysconf(name);
}

TEST(the_page_size_is_the_hosts)
{
	struct config config = configured(NO_LINES, false);
	struct scene scene = { .env = env_new(&config) };
	struct snapshot report = { 0 };

	page_bytes = 65536;
	report_system(&report, &scene);
	page_bytes = 0;
	assert_true(entity_reading(report.entities.at[0], HOST_PAGE_BYTES)->value == 65536);
	report_free(&report);
	history_free(&scene.dropped);
	env_free(scene.env);
}

GROUP(system, CASE(the_page_size_is_the_hosts))
