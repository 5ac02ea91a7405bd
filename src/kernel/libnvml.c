#include "kernel/libnvml.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "base/text.h"
#include "base/vec.h"

#define FUNCTION(member, name)                                                                     \
	{                                                                                          \
		offsetof(struct nvml, member), name                                                \
	}

/* A name's version fixes the layout of its structs. */
static const struct {
	size_t offset;
	const char *name;
} functions[] = {
	FUNCTION(init, "nvmlInit_v2"),
	FUNCTION(shutdown, "nvmlShutdown"),
	FUNCTION(describe, "nvmlErrorString"),
	FUNCTION(get_count, "nvmlDeviceGetCount_v2"),
	FUNCTION(get_device, "nvmlDeviceGetHandleByIndex_v2"),
	FUNCTION(get_name, "nvmlDeviceGetName"),
	FUNCTION(get_pci, "nvmlDeviceGetPciInfo_v3"),
	FUNCTION(get_utilization, "nvmlDeviceGetUtilizationRates"),
	FUNCTION(get_memory, "nvmlDeviceGetMemoryInfo"),
	FUNCTION(get_memory_v2, "nvmlDeviceGetMemoryInfo_v2"),
	/* Not _v3, whose struct had another size in drivers 535.43 to 535.86. */
	FUNCTION(get_processes, "nvmlDeviceGetComputeRunningProcesses_v2"),
	FUNCTION(get_samples, "nvmlDeviceGetProcessUtilization"),
	FUNCTION(get_fields, "nvmlDeviceGetFieldValues"),
	FUNCTION(get_mig_mode, "nvmlDeviceGetMigMode"),
	FUNCTION(get_mig_count, "nvmlDeviceGetMaxMigDeviceCount"),
	FUNCTION(get_mig_device, "nvmlDeviceGetMigDeviceHandleByIndex"),
};

bool nvml_load(struct nvml *nvml, char why[MESSAGE_SIZE])
{
	nvml->library = dlopen(NVML_LIBRARY, RTLD_NOW | RTLD_LOCAL);

	bool is_whole = nvml->library;

	for (size_t i = 0; is_whole && i < LENGTH(functions); i++) {
		void *function = dlsym(nvml->library, functions[i].name);

		memcpy((char *)nvml + functions[i].offset, &function, sizeof(function));
		is_whole = function || functions[i].offset == offsetof(struct nvml, get_memory_v2);
	}
	if (is_whole)
		return true;

	const char *reason = dlerror();

	text_copy(why, MESSAGE_SIZE, reason ? reason : NVML_LIBRARY);
	nvml_unload(nvml);
	return false;
}

void nvml_unload(struct nvml *nvml)
{
	if (nvml->library)
		dlclose(nvml->library);
	*nvml = (struct nvml){ 0 };
}

bool nvml_field_value(const struct nvml_field *field, uint64_t *out)
{
	enum {
		UNSIGNED_INT = 1,
		UNSIGNED_LONG_LONG = 3
	};

	if (field->status || (field->type != UNSIGNED_INT && field->type != UNSIGNED_LONG_LONG))
		return false;
	*out = field->type == UNSIGNED_INT ? field->value.u32 : field->value.u64;
	return true;
}
