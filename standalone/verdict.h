/* The exit statuses of --health. */
#pragma once

#include "snapshot.h"

enum convention {
	NO_VERDICT, /* --health was not given */
	FOR_NAGIOS,
	FOR_DRAINING
};

int verdict_status(enum convention convention, enum health health);
