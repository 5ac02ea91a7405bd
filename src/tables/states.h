/* The kernel's numbers for states and types, and their names. Unknown ones are "UNKNOWN". */
#pragma once

#include <stdbool.h>

enum {
	PORT_STATE_ACTIVE = 4,
	PORT_STATE_ACTIVE_DEFER = 5
};
enum {
	QP_STATE_RTS = 3,
	QP_STATE_ERR = 6
};
enum {
	QP_TYPE_SMI,
	QP_TYPE_GSI,
	QP_TYPE_DRIVER = 0xff
};

static inline bool port_state_is_up(unsigned state)
{
	return state == PORT_STATE_ACTIVE || state == PORT_STATE_ACTIVE_DEFER;
}

const char *port_state_name(unsigned state);
const char *qp_state_name(unsigned state);
const char *qp_type_name(unsigned type);
const char *qp_migration_name(unsigned state);
