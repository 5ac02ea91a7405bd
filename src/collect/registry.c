/* The one table of sources. Where two give an entity the same label, the earlier one's stands. */
#include "collect/collector.h"

/* A row's key is any number that no other row has. --since files hold it, so it never changes. */
#define COLLECTORS(ROW)                                                                            \
	ROW(discovery, 0x13c030462f4309cb)                                                         \
	ROW(platform, 0x08f817e376041eea)                                                          \
	ROW(memory, 0x4d277b33b421330f)                                                            \
	ROW(ip_traffic, 0x5c0b7e91a4d2f638)                                                        \
	ROW(pods, 0x7a4be2c19d03f658)                                                              \
	ROW(atopgpud, 0x032b4101522e8eb3)                                                          \
	ROW(nvml, 0x331aab196b0cc6c4)                                                              \
	ROW(amdgpu, 0x89f5423029c76926)                                                            \
	ROW(slots, 0x6b1f04d9c27e83a5)                                                             \
	ROW(identity, 0x24879c91e937d9dc)                                                          \
	ROW(ports, 0x030d4d6f4c285b0b)                                                             \
	ROW(netdev, 0x607593255cdae71b)                                                            \
	ROW(peaks, 0xe22a25c9949871b2)                                                             \
	ROW(pcie, 0xfef58354a54f56d4)                                                              \
	ROW(sensors, 0x945c8b80eedd8394)                                                           \
	ROW(gids, 0xa099dad5f042e5d1)                                                              \
	ROW(settings, 0x7a31c5e08b96d24f)                                                          \
	ROW(subnet, 0xb2d8046f19e7a3c5)                                                            \
	ROW(reporters, 0x3e6f9a2c71b0d584)                                                         \
	ROW(pci_bus, 0x884c169c299d570b)                                                           \
	ROW(uverbs, 0xc6ca32212b54e083)                                                            \
	ROW(res_totals, 0x47f36a37afe4c0ce)                                                        \
	ROW(res_pds, 0xc4b400683daccd2a)                                                           \
	ROW(res_mrs, 0xf5172e0d5fd28369)                                                           \
	ROW(res_qps, 0x2283706d80b49e0c)                                                           \
	ROW(qp_counters, 0x2ea4679d75f792cd)                                                       \
	ROW(process, 0xd9b8d6b710704e94)                                                           \
	ROW(cmdline, 0xb789763e0e2b9690)                                                           \
	ROW(user, 0x13dc83974ca14434)

#define DECLARE(name, key) extern const struct collector name##_collector;
#define ADDRESS(name, key) &name##_collector,
#define KEY(name, key) key,

COLLECTORS(DECLARE)

const struct collector *const collectors[] = { COLLECTORS(ADDRESS) NULL };

uint64_t collector_key(const struct collector *collector)
{
	static const uint64_t keys[] = { COLLECTORS(KEY) 0 };
	size_t row = 0;

	while (collectors[row] && collectors[row] != collector)
		row++;
	return keys[row];
}
