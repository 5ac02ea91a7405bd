/*
 * What /proc says of a process, all of which its owner can influence. Readers take the descriptor
 * of a proc directory, may block, and return 0 or a negative errno.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROCESS_NAME_SIZE 64

struct proc_stat {
	char name[PROCESS_NAME_SIZE];
	char state;
	int64_t nice;
	uint64_t threads;
	uint64_t start_ticks;
};

struct proc_status {
	uint32_t tgid, uid;
	bool has_cap_ipc_lock;
	bool is_nested;	 /* it has a pid in a namespace below that of this /proc too */
	bool has_memory; /* a zombie has none */
	uint64_t virtual_bytes, resident_bytes, shared_bytes, pinned_bytes, hugetlb_bytes;
};

static inline bool proc_is_zombie(const struct proc_stat *stat)
{
	/* A main thread that has left is in state Z while the other threads run on. */
	return stat->state == 'Z' && stat->threads <= 1;
}

/* Returns as file_read(). */
int proc_read(int proc, uint32_t pid, const char *file, char *text, size_t size);
int proc_read_stat(int proc, uint32_t pid, struct proc_stat *out);
int proc_read_status(int proc, uint32_t pid, struct proc_status *out);
/* The soft RLIMIT_MEMLOCK; UINT64_MAX if there is none. */
int proc_read_memlock(int proc, uint32_t pid, uint64_t *bytes);
/* The arguments, joined by spaces; "..." ends what is cut. Waits for the process's memory lock. */
int proc_read_cmdline(int proc, uint32_t pid, char *text, size_t size);
/* Capabilities lift the memlock limit only there. */
int proc_in_first_user_namespace(int proc, uint32_t pid, bool *out);

/* Returns -ESRCH unless the directory belongs to our PID namespace, whose pids netlink gives. */
int proc_check_ours(int proc);
bool proc_in_first_pid_namespace(int proc);
/* The clock of start_ticks. */
uint64_t proc_now_ticks(void);

/* The parsers behind the readers. */
bool proc_parse_stat(const char *text, struct proc_stat *out);
bool proc_parse_status(const char *text, struct proc_status *out);
bool proc_parse_memlock(const char *text, uint64_t *bytes);
