#include "tables/states.h"

#include "base/vec.h"

#define NAME_OF(names, number) ((number) < LENGTH(names) ? (names)[number] : "UNKNOWN")

const char *port_state_name(unsigned state)
{
	static const char *const names[] = { "NOP",   "DOWN",	"INIT",
					     "ARMED", "ACTIVE", "ACTIVE_DEFER" };

	return NAME_OF(names, state);
}

const char *port_role_name(enum port_role role)
{
	static const char *const names[] = { [ROLE_NONE] = "",
					     [ROLE_UPLINK] = "uplink",
					     [ROLE_REPRESENTOR] = "representor",
					     [ROLE_PLANE] = "plane",
					     [ROLE_VF] = "vf",
					     [ROLE_MANAGEMENT] = "management" };

	return names[role];
}

const char *phys_state_name(unsigned state)
{
	static const char *const names[] = { "UNKNOWN",
					     "Sleep",
					     "Polling",
					     "Disabled",
					     "PortConfigurationTraining",
					     "LinkUp",
					     "LinkErrorRecovery",
					     "Phy Test" };

	return NAME_OF(names, state);
}

const char *qp_state_name(unsigned state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return NAME_OF(names, state);
}

const char *qp_type_name(unsigned type)
{
	static const char *const names[] = {
		"SMI",		 "GSI",	    "RC",	  "UC",	     "UD",     "RAW_IPV6",
		"RAW_ETHERTYPE", "UNKNOWN", "RAW_PACKET", "XRC_INI", "XRC_TGT"
	};

	return type == QP_TYPE_DRIVER ? "DRIVER" : NAME_OF(names, type);
}

const char *qp_migration_name(unsigned state)
{
	static const char *const names[] = { "MIGRATED", "REARM", "ARMED" };

	return NAME_OF(names, state);
}
