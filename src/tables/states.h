/* The kernel's numbers for states and types, and their names. Unknown ones are "UNKNOWN". */
#pragma once

#include <stdbool.h>

#define PORT_STATE_INIT 2
#define PORT_STATE_ARMED 3
#define PORT_STATE_ACTIVE 4
#define PORT_STATE_ACTIVE_DEFER 5
#define PHYS_STATE_DISABLED 3
#define QP_STATE_RTR 2
#define QP_STATE_RTS 3
#define QP_STATE_ERR 6
#define QP_TYPE_SMI 0
#define QP_TYPE_GSI 1
#define QP_TYPE_RC 2
#define QP_TYPE_UC 3
#define QP_TYPE_XRC_INI 9
#define QP_TYPE_XRC_TGT 10
#define QP_TYPE_DRIVER 0xff

/* Room for an InfiniBand link's width and lane speed, such as "12X FDR10". */
#define LINK_MODE_SIZE 16

/* What a port is, where it is not simply the end of a cable. */
enum port_role {
	ROLE_NONE,
	ROLE_UPLINK,	  /* the physical port of a card in switchdev mode */
	ROLE_REPRESENTOR, /* that card's view of one of its virtual functions */
	ROLE_PLANE,	  /* one share of a multiplane port, on a sub-device */
	ROLE_VF,	  /* of a virtual function or a subfunction */
	ROLE_MANAGEMENT,  /* of the NVLink switches on an HGX board */
};

static inline bool port_state_is_up(unsigned state)
{
	return state == PORT_STATE_ACTIVE || state == PORT_STATE_ACTIVE_DEFER;
}

/* Has a QP of this type one peer, with which it counts its packets? */
static inline bool qp_type_is_connected(unsigned type)
{
	return type == QP_TYPE_RC || type == QP_TYPE_UC || type == QP_TYPE_XRC_INI ||
	       type == QP_TYPE_XRC_TGT;
}

const char *port_state_name(unsigned state);
const char *port_role_name(enum port_role role); /* "" for ROLE_NONE */
const char *phys_state_name(unsigned state);
const char *qp_state_name(unsigned state);
const char *qp_type_name(unsigned type);
const char *qp_migration_name(unsigned state);
