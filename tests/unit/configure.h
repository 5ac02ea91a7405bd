/* Configurations for tests, said the way a user would. */
#pragma once

#include "config/options.h"
#include "unit.h"

/* @lines are keys and values in turn, up to a NULL. */
static inline struct config configured(const char *const *lines, bool detailed)
{
	struct config config = { 0 };
	char error[MESSAGE_SIZE];

	for (; *lines; lines += 2)
		assert_int_equal(
			option_set(&config, option_by_key(lines[0]), lines[0], lines[1], error), 0);
	config_finish(&config, detailed);
	return config;
}

#define LINES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NO_LINES ((const char *const[]){ NULL })
