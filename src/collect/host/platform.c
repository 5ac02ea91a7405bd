/* Labels the host with its kernel, and its CPU's best cache-line flush, which durable RMA needs. */
#include "collect/collector.h"
#include "collect/line.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#define BIT_CLFLUSH (1U << 19)
#endif

static const char *pmem_flush(void)
{
#ifdef BIT_CLFLUSH
	unsigned eax, ebx, ecx, edx;

	if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & (bit_CLWB | bit_CLFLUSHOPT))
		return ebx & bit_CLWB ? "clwb" : "clflushopt";
	if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && edx & BIT_CLFLUSH)
		return "clflush";
#endif
	return "none";
}

static int collect_platform(void *state, const struct input *in, struct batch *out)
{
	struct entity *host = batch_entity(out, ENTITY_HOST);

	(void)state;
	entity_add_text(host, "kernel",
			env_line(in->env, out, "%s", "proc/sys/kernel/osrelease").text);
	entity_add_text(host, "pmem_flush", pmem_flush());
	return 0;
}

const struct collector platform_collector = {
	.name = "the kernel's and the CPU's labels",
	.per = PER_HOST,
	.cadence = CADENCE_ONCE,
	.collect = collect_platform,
};
