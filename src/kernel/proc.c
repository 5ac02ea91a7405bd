#include "kernel/proc.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "kernel/file.h"

/* The kernel's PROC_PID_INIT_INO. */
#define FIRST_PID_NAMESPACE_INODE 0xEFFFFFFCU

int proc_read(int proc, uint32_t pid, const char *file, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "%" PRIu32 "/%s", pid, file);
	return file_read(proc, path, text, size);
}

static bool skip_fields(const char **cursor, unsigned count)
{
	for (; count; count--) {
		const char *space = strchr(*cursor, ' ');

		if (!space)
			return false;
		*cursor = space + 1;
	}
	return true;
}

bool proc_parse_stat(const char *text, struct proc_stat *out)
{
	/* The name may hold parentheses and spaces; nothing behind it does. */
	const char *name = strchr(text, '(');
	const char *at = name ? strrchr(name, ')') : NULL;

	if (!at)
		return false;

	size_t size = (size_t)(at - name);

	text_copy(out->name, size < sizeof(out->name) ? size : sizeof(out->name), name + 1);
	if (!text_take(&at, ") "))
		return false;
	out->state = *at;
	return skip_fields(&at, 16) && text_take_i64(&at, &out->nice) && skip_fields(&at, 1) &&
	       text_take_u64(&at, &out->threads) && skip_fields(&at, 2) &&
	       text_take_u64(&at, &out->start_ticks);
}

static bool take_u32(const char *at, uint32_t *out)
{
	uint64_t value;

	if (!at || !text_take_u64(&at, &value) || value > UINT32_MAX)
		return false;
	*out = (uint32_t)value;
	return true;
}

bool proc_parse_status(const char *text, struct proc_status *out)
{
	const char *pids = text_find_field(text, "NSpid:");
	const char *capabilities = text_find_field(text, "CapEff:");
	uint64_t file_bytes = 0, shmem_bytes = 0;

	*out = (struct proc_status){ 0 };
	out->is_nested = pids && pids[strspn(pids, "0123456789")] == '\t';
	out->has_cap_ipc_lock =
		capabilities && strtoull(capabilities, NULL, 16) >> CAP_IPC_LOCK & 1;
	out->has_memory = text_find_kib(text, "VmSize:", &out->virtual_bytes) &&
			  text_find_kib(text, "VmPin:", &out->pinned_bytes) &&
			  text_find_kib(text, "VmRSS:", &out->resident_bytes) &&
			  text_find_kib(text, "RssFile:", &file_bytes) &&
			  text_find_kib(text, "RssShmem:", &shmem_bytes);
	out->shared_bytes = file_bytes + shmem_bytes;
	/* A kernel without huge pages has no such line, and 0 is then true. */
	text_find_kib(text, "HugetlbPages:", &out->hugetlb_bytes);
	return take_u32(text_find_field(text, "Tgid:"), &out->tgid) &&
	       take_u32(text_find_field(text, "Uid:"), &out->uid);
}

bool proc_parse_memlock(const char *text, uint64_t *bytes)
{
	const char *at = text_find_field(text, "Max locked memory");

	if (at && text_take(&at, "unlimited")) {
		*bytes = UINT64_MAX;
		return true;
	}
	return at && text_take_u64(&at, bytes);
}

int proc_read_stat(int proc, uint32_t pid, struct proc_stat *out)
{
	char text[2048];
	int length = proc_read(proc, pid, "stat", text, sizeof(text));

	return length < 0 ? length : proc_parse_stat(text, out) ? 0 : -EBADMSG;
}

int proc_read_status(int proc, uint32_t pid, struct proc_status *out)
{
	char path[64], text[8192];

	snprintf(path, sizeof(path), "%" PRIu32 "/status", pid);

	/* The line of supplementary groups comes before the memory figures, and may have 700 KB. */
	int length = file_read_line_starts(proc, path, 80, text, sizeof(text));

	return length < 0 ? length : proc_parse_status(text, out) ? 0 : -EBADMSG;
}

int proc_read_memlock(int proc, uint32_t pid, uint64_t *bytes)
{
	char text[4096];
	int length = proc_read(proc, pid, "limits", text, sizeof(text));

	return length < 0 ? length : proc_parse_memlock(text, bytes) ? 0 : -EBADMSG;
}

int proc_read_cmdline(int proc, uint32_t pid, char *text, size_t size)
{
	int length = proc_read(proc, pid, "cmdline", text, size);

	if (length < 0)
		return length;
	if ((size_t)length == size - 1 && text[length - 1])
		memset(text + length - 3, '.', 3);
	while (length && !text[length - 1])
		length--;
	for (int i = 0; i < length; i++)
		if (!text[i])
			text[i] = ' ';
	return 0;
}

int proc_in_first_user_namespace(int proc, uint32_t pid, bool *out)
{
	char text[64];
	int err = proc_read(proc, pid, "uid_map", text, sizeof(text));

	/* Only the first maps every id. A kernel without user namespaces has no such file. */
	*out = err == -ENOENT || strstr(text, " 4294967295\n");
	return err >= 0 || err == -ENOENT ? 0 : err;
}

int proc_check_ours(int proc)
{
	uint32_t pid = (uint32_t)getpid();
	struct proc_status status;
	char name[NUMBER_SIZE];
	uint64_t seen_pid;

	if (file_link_name(proc, "self", name, sizeof(name)) || !text_to_u64(name, &seen_pid) ||
	    seen_pid != pid)
		return -ESRCH;

	/* An outer namespace could give us the same number by chance. */
	int err = proc_read_status(proc, pid, &status);

	return !err && status.is_nested ? -ESRCH : err;
}

bool proc_in_first_pid_namespace(int proc)
{
	struct stat status;

	return fstatat(proc, "self/ns/pid", &status, 0) != 0 ||
	       status.st_ino == FIRST_PID_NAMESPACE_INODE;
}

uint64_t proc_now_ticks(void)
{
	return clock_ns(CLOCK_BOOTTIME) / (SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK));
}
