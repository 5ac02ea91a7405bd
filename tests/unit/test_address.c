#include <string.h>

#include "base/address.h"
#include "base/vec.h"
#include "unit.h"

TEST(gpu_addresses)
{
	static const char *const bad[] = { "",	    "@",      "host",	    ":1",
					   "host:", "host:0", "host:65536", "host:http" };
	struct address address;

	assert_true(address_parse("[::1]:59123", &address));
	assert_string_equal(address.name, "::1");
	assert_string_equal(address.port, "59123");
	assert_true(address_parse("@gpus", &address) && address.is_abstract);
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_false(address_parse(bad[i], &address));
}

GROUP(CASE(gpu_addresses))
