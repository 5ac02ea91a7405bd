#include <string.h>

#include "base/clock.h"
#include "unit.h"

TEST(ticks_neither_drift_nor_catch_up)
{
	assert_int_equal(next_tick_ns(100, 10, 103), 110);
	assert_int_equal(next_tick_ns(100, 10, 110), 120);
	assert_int_equal(next_tick_ns(100, 10, 957), 960);
}

GROUP(CASE(ticks_neither_drift_nor_catch_up))
