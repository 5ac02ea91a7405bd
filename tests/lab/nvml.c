/*
 * A stand-in for NVIDIA's libnvidia-ml.so.1, after the contracts in NVIDIA's nvml.h. Each
 * nvmlInit_v2() reads the file $NVML_STATE afresh. Its lines, of which all after "gpu" are about
 * the latest GPU:
 *
 *   fail CALL STATUS        that function returns STATUS; before any "gpu", on all GPUs
 *   hang CALL               that function blocks while the file has this line
 *   delay MS                nvmlInit_v2() takes this long
 *   gpu BUS_ID BUSY MEMORY_BUSY USED_MIB TOTAL_MIB
 *   process PID USED_MIB    -1 is unknown
 *   sample PID BUSY MEMORY_BUSY AGE_MS
 *   mig PRIVILEGED          MIG mode, with each process in an instance of its own
 *   link GENERATION TX_KIB RX_KIB   one more NVLink; -1 for one that is down
 *
 * While it is initialized it holds a shared lock on $NVML_STATE.lock, as the real one holds the
 * GPUs. -DDRIVER=N leaves out the functions that came after driver N.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/time.h>
#include <unistd.h>

#ifndef DRIVER
#define DRIVER 999
#endif

#define MIB (1024ULL * 1024)
#define RESERVED_MIB 512
#define MOST_GPUS 70
#define MOST_LINES 1024
#define MIG_INSTANCES 7

enum {
	SUCCESS,
	UNINITIALIZED,
	INVALID_ARGUMENT,
	NOT_SUPPORTED,
	NO_PERMISSION,
	NOT_FOUND = 6,
	INSUFFICIENT_SIZE,
	DRIVER_NOT_LOADED = 9,
	GPU_IS_LOST = 15,
	LIB_RM_VERSION_MISMATCH = 18,
	ARGUMENT_VERSION_MISMATCH = 25
};

struct pci_info {
	char bus_id_legacy[16];
	unsigned domain, bus, device, pci_device_id, pci_sub_system_id;
	char bus_id[32];
};

struct memory_v2 {
	unsigned version;
	unsigned long long total, reserved, free, used;
};

struct process_info_v2 {
	unsigned pid;
	unsigned long long used_gpu_memory;
	unsigned gpu_instance_id, compute_instance_id;
};

struct process_sample {
	unsigned pid;
	unsigned long long time_stamp;
	unsigned sm_util, mem_util, enc_util, dec_util;
};

struct field_value {
	unsigned field_id, scope_id;
	long long timestamp, latency_usec;
	int value_type, nvml_return;
	union {
		unsigned ui;
		unsigned long long ull;
	} value;
};

struct line {
	int gpu; /* -1 before the first */
	char verb[16], word[64];
	long long numbers[5]; /* the first is the word's */
};

struct device {
	int gpu;
	int instance; /* -1 for a whole GPU */
};

static struct line lines[MOST_LINES];
static int line_count, gpu_count, lock = -1;
static struct device devices[MOST_GPUS][1 + MIG_INSTANCES];

static void read_state(void)
{
	const char *path = getenv("NVML_STATE");
	FILE *file = path ? fopen(path, "re") : NULL;
	char text[256];

	line_count = gpu_count = 0;
	while (file && line_count < MOST_LINES && fgets(text, sizeof(text), file)) {
		struct line *line = memset(&lines[line_count++], 0, sizeof(*line));
		char *rest = text, *word;

		snprintf(line->verb, sizeof(line->verb), "%s", strsep(&rest, " \n"));
		for (int i = 0; i < 5 && (word = strsep(&rest, " \n")); i++) {
			if (!i)
				snprintf(line->word, sizeof(line->word), "%s", word);
			line->numbers[i] = strtoll(word, NULL, 10);
		}
		gpu_count += strcmp(line->verb, "gpu") == 0;
		line->gpu = gpu_count - 1;
	}
	if (file)
		fclose(file);
}

/* The GPU's line with this verb that comes after @position others. */
static const struct line *find(int gpu, const char *verb, int position)
{
	for (const struct line *line = lines; line < lines + line_count; line++)
		if (line->gpu == gpu && strcmp(line->verb, verb) == 0 && !position--)
			return line;
	return NULL;
}

static const struct line *find_for_call(int gpu, const char *verb, const char *call)
{
	const struct line *line;

	for (int i = 0; (line = find(gpu, verb, i)); i++)
		if (strcmp(line->word, call) == 0 || strcmp(line->word, "all") == 0)
			return line;
	return NULL;
}

static int status_of(const char *call, int gpu)
{
	while (find_for_call(gpu, "hang", call) || find_for_call(-1, "hang", call)) {
		usleep(20000);
		read_state();
	}

	const struct line *failure = find_for_call(gpu, "fail", call);

	failure = failure ? failure : find_for_call(-1, "fail", call);
	return failure ? (int)failure->numbers[1] : SUCCESS;
}

#define ENTER(gpu)                                                                                 \
	do {                                                                                       \
		int status = lock < 0 ? UNINITIALIZED : status_of(__func__, gpu);                  \
                                                                                                   \
		if (status)                                                                        \
			return status;                                                             \
	} while (0)

static bool hides_totals(const struct device *device)
{
	const struct line *mig = find(device->gpu, "mig", 0);

	return mig && !mig->numbers[0] && device->instance < 0;
}

int nvmlInit_v2(void)
{
	/* The real one was written for threads with the usual stack. */
	static const size_t stack_bytes = (size_t)2 << 20;
	char path[stack_bytes];

	explicit_bzero(path, sizeof(path));
	/* The real one counts references, so a client that initializes twice has leaked one. */
	if (lock >= 0)
		abort();
	read_state();

	int status = status_of(__func__, -1);

	if (status)
		return status;
	snprintf(path, sizeof(path), "%s.lock", getenv("NVML_STATE"));
	lock = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
	flock(lock, LOCK_SH);
	if (find(-1, "delay", 0))
		usleep((useconds_t)find(-1, "delay", 0)->numbers[0] * 1000);
	return SUCCESS;
}

int nvmlShutdown(void)
{
	ENTER(-1);
	close(lock);
	lock = -1;
	return SUCCESS;
}

const char *nvmlErrorString(int status)
{
	return status == NO_PERMISSION		   ? "Insufficient Permissions"
	       : status == DRIVER_NOT_LOADED	   ? "Driver Not Loaded"
	       : status == GPU_IS_LOST		   ? "GPU is lost"
	       : status == LIB_RM_VERSION_MISMATCH ? "Driver/library version mismatch"
						   : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
	ENTER(-1);
	*count = (unsigned)gpu_count;
	return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct device **out)
{
	if (index >= (unsigned)gpu_count || index >= MOST_GPUS)
		return INVALID_ARGUMENT;
	ENTER((int)index);
	*out = devices[index];
	**out = (struct device){ (int)index, -1 };
	return SUCCESS;
}

int nvmlDeviceGetName(struct device *device, char *name, unsigned size)
{
	ENTER(device->gpu);
	snprintf(name, size, "NVIDIA H100 80GB HBM3");
	return SUCCESS;
}

int nvmlDeviceGetPciInfo_v3(struct device *device, struct pci_info *out)
{
	ENTER(device->gpu);
	*out = (struct pci_info){ .bus_id_legacy = "legacy" };
	snprintf(out->bus_id, sizeof(out->bus_id), "%.31s", find(device->gpu, "gpu", 0)->word);
	return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(struct device *device, unsigned out[2])
{
	ENTER(device->gpu);
	if (find(device->gpu, "mig", 0))
		return NOT_SUPPORTED;
	out[0] = (unsigned)find(device->gpu, "gpu", 0)->numbers[1];
	out[1] = (unsigned)find(device->gpu, "gpu", 0)->numbers[2];
	return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(struct device *device, unsigned long long out[3])
{
	ENTER(device->gpu);
	if (hides_totals(device))
		return NO_PERMISSION;
	out[0] = (unsigned long long)find(device->gpu, "gpu", 0)->numbers[4] * MIB;
	out[2] = (unsigned long long)(find(device->gpu, "gpu", 0)->numbers[3] + RESERVED_MIB) * MIB;
	out[1] = out[0] - out[2];
	return SUCCESS;
}

#if DRIVER >= 510
int nvmlDeviceGetMemoryInfo_v2(struct device *device, struct memory_v2 *out)
{
	unsigned long long plain[3];
	int status = out->version == 0x02000028 ? nvmlDeviceGetMemoryInfo(device, plain)
						: ARGUMENT_VERSION_MISMATCH;

	if (!status)
		*out = (struct memory_v2){ out->version, plain[0], RESERVED_MIB * MIB, plain[1],
					   plain[2] - RESERVED_MIB * MIB };
	return status;
}
#endif

#if DRIVER >= 460
int nvmlDeviceGetComputeRunningProcesses_v2(struct device *device, unsigned *count,
					    struct process_info_v2 *out)
{
	unsigned room = *count;
	const struct line *line;

	ENTER(device->gpu);
	if (hides_totals(device))
		return NO_PERMISSION;
	*count = 0;
	for (int i = 0; (line = find(device->gpu, "process", i)); i++)
		if ((device->instance < 0 || device->instance == i) && ++*count <= room)
			out[*count - 1] = (struct process_info_v2){
				(unsigned)line->numbers[0],
				line->numbers[1] < 0 ? ULLONG_MAX
						     : (unsigned long long)line->numbers[1] * MIB,
				UINT_MAX, UINT_MAX
			};
	return *count > room ? INSUFFICIENT_SIZE : SUCCESS;
}
#endif

int nvmlDeviceGetProcessUtilization(struct device *device, struct process_sample *out,
				    unsigned *count, unsigned long long last_seen)
{
	unsigned room = out ? *count : 0;
	const struct line *line;
	struct timeval now;

	ENTER(device->gpu);
	if (find(device->gpu, "mig", 0))
		return NOT_SUPPORTED;
	gettimeofday(&now, NULL);
	*count = 0;
	for (int i = 0; (line = find(device->gpu, "sample", i)); i++) {
		long long time = now.tv_sec * 1000000LL + now.tv_usec - line->numbers[3] * 1000;

		if ((unsigned long long)time > last_seen && ++*count <= room)
			out[*count - 1] = (struct process_sample){ (unsigned)line->numbers[0],
								   (unsigned long long)time,
								   (unsigned)line->numbers[1],
								   (unsigned)line->numbers[2],
								   7,
								   9 };
	}
	return !*count ? NOT_FOUND : *count > room ? INSUFFICIENT_SIZE : SUCCESS;
}

/* The older counters are in KiB and can be summed; NVLink 5 has bytes, for one link at a time. */
static int read_field(int gpu, struct field_value *field)
{
	bool is_older = field->field_id == 138 || field->field_id == 139;
	bool is_tx = field->field_id == 138 || field->field_id == 202;
	int status = NOT_SUPPORTED;
	const struct line *link;
	unsigned links = 0;

	field->value_type = 3;
	field->value.ull = 0;
	for (; (link = find(gpu, "link", (int)links)); links++) {
		long long kib = link->numbers[is_tx ? 1 : 2];

		if (kib < 0 || is_older != (link->numbers[0] < 5) ||
		    (field->scope_id != links && !(is_older && field->scope_id == UINT_MAX)))
			continue;
		field->value.ull += (unsigned long long)kib * (is_older ? 1 : 1024);
		status = SUCCESS;
	}
	if (field->field_id != 91)
		return is_older || is_tx || field->field_id == 204 ? status : NOT_SUPPORTED;
	/* The rest of the union is left as it was found. */
	field->value.ull = ULLONG_MAX;
	field->value.ui = links;
	field->value_type = 1;
	return SUCCESS;
}

int nvmlDeviceGetFieldValues(struct device *device, int count, struct field_value *fields)
{
	ENTER(device->gpu);
	for (int i = 0; i < count; i++)
		fields[i].nvml_return = read_field(device->gpu, &fields[i]);
	return SUCCESS;
}

int nvmlDeviceGetMigMode(struct device *device, unsigned *current, unsigned *pending)
{
	ENTER(device->gpu);
	*current = *pending = find(device->gpu, "mig", 0) != NULL;
	return SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(struct device *device, unsigned *count)
{
	ENTER(device->gpu);
	*count = MIG_INSTANCES;
	return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(struct device *device, unsigned index, struct device **out)
{
	ENTER(device->gpu);
	if (index >= MIG_INSTANCES)
		return INVALID_ARGUMENT;
	if (!find(device->gpu, "process", (int)index))
		return NOT_FOUND;
	*out = &devices[device->gpu][1 + index];
	**out = (struct device){ device->gpu, (int)index };
	return SUCCESS;
}
