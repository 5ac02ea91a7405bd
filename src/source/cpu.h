/* What this CPU can do. */
#pragma once

/* Its best cache-line flush: "clwb", "clflushopt", "clflush" or "none". */
const char *cpu_pmem_flush(void);
