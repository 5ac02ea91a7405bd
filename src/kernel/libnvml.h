/*
 * NVIDIA's management library, loaded at run time. These are the few parts of its binary interface
 * that we use. Any call may block for ever: workers only.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NVML_LIBRARY "libnvidia-ml.so.1"

/* What calls return, among others. */
enum {
	NVML_SUCCESS = 0,
	NVML_NOT_SUPPORTED = 3,
	NVML_NO_PERMISSION = 4,
	NVML_NOT_FOUND = 6,
	NVML_VERSION_MISMATCH = 18,
};

enum nvml_field_id {
	NVML_FIELD_LINK_COUNT = 91,
	NVML_FIELD_DATA_TX_KIB = 138, /* up to NVLink 4 */
	NVML_FIELD_DATA_RX_KIB = 139,
	NVML_FIELD_LINK_TX_BYTES = 202, /* from NVLink 5 on, for one link at a time */
	NVML_FIELD_LINK_RX_BYTES = 204,
};

#define NVML_ALL_LINKS UINT32_MAX
#define NVML_NAME_SIZE 96
#define NVML_UNKNOWN_BYTES UINT64_MAX
#define NVML_MEMORY_V2 ((uint32_t)sizeof(struct nvml_memory_v2) | 2U << 24)

struct nvml_device;

struct nvml_pci {
	char short_bus_id[16];
	uint32_t domain, bus, device, device_id, subsystem_id;
	char bus_id[32];
};

struct nvml_utilization {
	uint32_t busy_percent, memory_busy_percent;
};

struct nvml_memory {
	uint64_t total, free, used; /* .used includes the driver's reserve */
};

struct nvml_memory_v2 {
	uint32_t version;
	uint64_t total, reserved, free, used;
};

struct nvml_process {
	uint32_t pid;
	uint64_t used_bytes;
	uint32_t gpu_instance, compute_instance;
};

struct nvml_process_sample {
	uint32_t pid;
	uint64_t time_us; /* since the epoch */
	uint32_t busy_percent, memory_busy_percent, encoder_percent, decoder_percent;
};

struct nvml_field {
	uint32_t id, link;
	int64_t time_us, latency_us;
	uint32_t type;
	int32_t status;
	union {
		uint32_t u32;
		uint64_t u64;
	} value;
};

/* All zeros is a library that is not loaded. */
struct nvml {
	void *library;
	uint64_t file; /* identifies the file that it was loaded from */
	int (*init)(void);
	int (*shutdown)(void);
	const char *(*describe)(int status);
	int (*get_count)(unsigned *count);
	int (*get_device)(unsigned index, struct nvml_device **out);
	int (*get_name)(struct nvml_device *gpu, char *name, unsigned size);
	int (*get_pci)(struct nvml_device *gpu, struct nvml_pci *out);
	int (*get_utilization)(struct nvml_device *gpu, struct nvml_utilization *out);
	int (*get_memory)(struct nvml_device *gpu, struct nvml_memory *out);
	int (*get_memory_v2)(struct nvml_device *gpu, struct nvml_memory_v2 *out); /* or NULL */
	int (*get_processes)(struct nvml_device *gpu, unsigned *count, struct nvml_process *out);
	int (*get_samples)(struct nvml_device *gpu, struct nvml_process_sample *out,
			   unsigned *count, uint64_t after_us);
	int (*get_fields)(struct nvml_device *gpu, int count, struct nvml_field *fields);
	int (*get_mig_mode)(struct nvml_device *gpu, unsigned *now, unsigned *pending);
	int (*get_mig_count)(struct nvml_device *gpu, unsigned *most);
	int (*get_mig_device)(struct nvml_device *gpu, unsigned index, struct nvml_device **out);
};

/*
 * Loads the library unless it is loaded. That opens no GPU; only .init does. Returns NULL, or why
 * the library cannot be used, in a text that lasts until the next of these calls.
 */
const char *nvml_load(struct nvml *nvml);
/* Has another file taken the place of the loaded one, as in an upgrade of the driver? */
bool nvml_is_replaced(const struct nvml *nvml);
void nvml_unload(struct nvml *nvml);
/* Returns false if NVML gave no whole number for the field. */
bool nvml_field_value(const struct nvml_field *field, uint64_t *out);
