/* The first line and the exit statuses of --health. */
#pragma once

#include "buffer.h"

enum convention {
	NO_VERDICT, /* --health was not given */
	FOR_NAGIOS,
	FOR_DRAINING
};

int verdict_status(enum convention convention, enum health health);
void put_verdict_line(struct buffer *out, const struct snapshot *snapshot);
