#include "base/limits.h"
#include "base/text.h"
#include "base/vec.h"
#include "manual_page.h"

TEST(the_limits_page_gives_the_limits)
{
	static const struct {
		const char *row;
		uint64_t limit;
	} limits[] = {
		{ "\n| Devices", LIMIT_DEVICES },
		{ "\n| Ports", LIMIT_PORTS },
		{ "\n| Counters", LIMIT_COUNTERS },
		{ "\n| Different", LIMIT_NAMES },
		{ "\n| QPs,", LIMIT_OBJECTS },
		{ "\n| QPs listed", LIMIT_LISTED_QPS },
		{ "\n| Counter sets", LIMIT_COUNTER_SETS },
		{ "\n| Processes", LIMIT_PROCESSES },
		{ "\n| GPUs", LIMIT_GPUS },
		{ "\n| Patterns", LIMIT_PATTERNS },
		{ "\n| Speeds", LIMIT_EXPECTATIONS },
		{ "\n| Absent adapters", LIMIT_ABSENT_ADAPTERS },
		{ "\n| Faults", LIMIT_FAULTS },
		{ "\n| A command line", CMDLINE_SIZE - 1 },
		{ "\n| A pattern", PATTERN_SIZE - 1 },
		{ "\n| A counter's name", COUNTER_NAME_SIZE - 1 },
	};

	open_page("performance.md");
	for (size_t i = 0; i < LENGTH(limits); i++) {
		char cell[NUMBER_SIZE + 4] = "| ";

		stpcpy(cell + 2 + text_put_u64(cell + 2, limits[i].limit), " ");
		assert_within(limits[i].row, "\n", cell);
	}
}

GROUP(CASE(the_limits_page_gives_the_limits))
