#include "source/cpu.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

#define BIT_CLFLUSH (1U << 19)

const char *cpu_pmem_flush(void)
{
	unsigned eax, ebx, ecx, edx;

	if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & (bit_CLWB | bit_CLFLUSHOPT))
		return ebx & bit_CLWB ? "clwb" : "clflushopt";
	return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && edx & BIT_CLFLUSH ? "clflush" : "none";
}
#else
const char *cpu_pmem_flush(void)
{
	return "none";
}
#endif
