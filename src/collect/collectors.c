/* The one table of sources. Where two give an entity the same label, the earlier one's stands. */
#include "collect/collector.h"

#define COLLECTORS(ROW)                                                                            \
	ROW(discovery)                                                                             \
	ROW(cpu)                                                                                   \
	ROW(memory)                                                                                \
	ROW(atopgpud)                                                                              \
	ROW(nvml)                                                                                  \
	ROW(amdgpu)                                                                                \
	ROW(identity)                                                                              \
	ROW(ports)                                                                                 \
	ROW(netdev)                                                                                \
	ROW(peaks)                                                                                 \
	ROW(pcie)                                                                                  \
	ROW(sensors)                                                                               \
	ROW(gids)                                                                                  \
	ROW(functions)                                                                             \
	ROW(uverbs)                                                                                \
	ROW(res_totals)                                                                            \
	ROW(res_pds)                                                                               \
	ROW(res_mrs)                                                                               \
	ROW(res_dump)                                                                              \
	ROW(qp_counters)                                                                           \
	ROW(process)                                                                               \
	ROW(cmdline)                                                                               \
	ROW(user)

#define DECLARE(name) extern const struct collector name##_collector;
#define ADDRESS(name) &name##_collector,

COLLECTORS(DECLARE)

const struct collector *const collectors[] = { COLLECTORS(ADDRESS) NULL };
