#include "kernel/libnvml.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/vec.h"

/* A name's version fixes the layout of its structs. */
static const struct {
	size_t offset;
	const char *name;
} functions[] = {
	{ offsetof(struct nvml, init), "nvmlInit_v2" },
	{ offsetof(struct nvml, shutdown), "nvmlShutdown" },
	{ offsetof(struct nvml, describe), "nvmlErrorString" },
	{ offsetof(struct nvml, get_count), "nvmlDeviceGetCount_v2" },
	{ offsetof(struct nvml, get_device), "nvmlDeviceGetHandleByIndex_v2" },
	{ offsetof(struct nvml, get_name), "nvmlDeviceGetName" },
	{ offsetof(struct nvml, get_pci), "nvmlDeviceGetPciInfo_v3" },
	{ offsetof(struct nvml, get_utilization), "nvmlDeviceGetUtilizationRates" },
	{ offsetof(struct nvml, get_memory), "nvmlDeviceGetMemoryInfo" },
	{ offsetof(struct nvml, get_memory_v2), "nvmlDeviceGetMemoryInfo_v2" },
	/* Not _v3, whose struct had another size in drivers 535.43 to 535.86. */
	{ offsetof(struct nvml, get_processes), "nvmlDeviceGetComputeRunningProcesses_v2" },
	{ offsetof(struct nvml, get_samples), "nvmlDeviceGetProcessUtilization" },
	{ offsetof(struct nvml, get_fields), "nvmlDeviceGetFieldValues" },
	{ offsetof(struct nvml, get_mig_mode), "nvmlDeviceGetMigMode" },
	{ offsetof(struct nvml, get_mig_count), "nvmlDeviceGetMaxMigDeviceCount" },
	{ offsetof(struct nvml, get_mig_device), "nvmlDeviceGetMigDeviceHandleByIndex" },
};

/* Changes when the library's file is replaced or removed. */
static uint64_t identify_file(void *library)
{
	struct link_map *map;
	struct stat file;

	if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0 || stat(map->l_name, &file) != 0)
		return 0;
	return hash_mix(file.st_dev, file.st_ino);
}

/* dlerror() has no text when memory is short. */
static const char *load_error(void)
{
	const char *reason = dlerror();

	return reason ? reason : NVML_LIBRARY;
}

const char *nvml_load(struct nvml *nvml)
{
	if (!nvml->library) {
		nvml->library = dlopen(NVML_LIBRARY, RTLD_NOW | RTLD_LOCAL);
		if (!nvml->library)
			return load_error();
		nvml->file = identify_file(nvml->library);
	}
	for (size_t i = 0; i < LENGTH(functions); i++) {
		void *function = dlsym(nvml->library, functions[i].name);

		if (!function && functions[i].offset != offsetof(struct nvml, get_memory_v2))
			return load_error();
		memcpy((char *)nvml + functions[i].offset, &function, sizeof(function));
	}
	return NULL;
}

bool nvml_is_replaced(const struct nvml *nvml)
{
	return nvml->library && identify_file(nvml->library) != nvml->file;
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
