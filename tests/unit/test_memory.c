/* The host's entity, on a host unlike the one that runs the test. */
#include <unistd.h>

#include "collect/collector.h"
#include "configure.h"

extern const struct collector memory_collector;

static long page_bytes; /* 0 for the real size */

long __real_sysconf(int name);
long __wrap_sysconf(int name)
{
	return name == _SC_PAGESIZE && page_bytes ? page_bytes : __real_sysconf(name);
}

TEST(the_page_size_is_the_hosts)
{
	struct config config = configured(NO_LINES, false);
	struct batch *batch = batch_new(0);
	struct env env;

	env_init(&env, &config);
	page_bytes = 65536;
	assert_int_equal(memory_collector.collect(
				 NULL, &(struct input){ &env, .config = &env.config }, batch),
			 0);
	page_bytes = 0;
	assert_true(entity_value(batch->entities.at[0], HOST_PAGE_BYTES) == 65536);
	batch_release(batch);
	env_free(&env);
}

GROUP(CASE(the_page_size_is_the_hosts))
