/*
 * A kernel for the core to run on: files, threads, a clock and netlink, all in memory. The core is
 * linked unchanged. These files define the functions of libc and libmnl that it calls.
 *
 * What sysfs does not show lies under /kernel:
 *
 *   rdma/INDEX                a link to the RDMA device; without rdma/ there is no RDMA netlink
 *   ethtool/NETDEV/STATISTIC  as `ethtool -S` lists it
 *   devlink/ADDRESS/REPORTER  a health reporter's count of errors
 *   rtnl                      read by whatever takes the RTNL lock, so that it can be made to hang
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FOREVER UINT64_MAX

/* For what cannot go on: a wrong command, or a lack of real memory. */
_Noreturn void die(const char *what, const char *detail);

/* sim_memory.c. The simulator's own allocations never fail. */
void *sim_resize(void *block, size_t size);
char *sim_copy(const char *text);
/* Fails the core's allocation of that number, counted from now; 0 for none. */
void memory_fail_at(size_t number);
/* The core's allocations since the last memory_fail_at(). */
size_t memory_allocations(void);

/* sim_threads.c. Threads take turns, so every run of a script gives the same result. */
uint64_t elapsed_ns(void); /* since the script began */
/* Lets the other threads run until @channel is woken, or until that time has come. */
void thread_block(const void *channel, uint64_t until_elapsed_ns);
void threads_wake(const void *channel, size_t most);
unsigned thread_id(void);
void clock_reboot(void);

/* sim_files.c */
enum {
	FAULT_HANG = -1, /* in the driver */
	FAULT_RTNL = -2	 /* it waits for that lock; any other fault is an errno */
};

struct node {
	char *name;
	enum {
		NODE_DIR,
		NODE_FILE,
		NODE_LINK
	} kind;
	struct node *parent, **children;
	size_t child_count;
	uint64_t inode;
	bool is_removed;
	int read_fault;	  /* of this file, or of every file below this directory */
	int search_fault; /* of listing this directory, and of any path through it */

	char *text;		      /* a file's, or a link's target */
	uint64_t per_second, from_ns; /* a counter's text is its value at that time */
};

/* Follows links. @from is NULL for the root. Returns NULL, and sets errno, for a bad path. */
struct node *node_find(struct node *from, const char *path);
struct node *node_find_in(const char *dir, const char *name);
/* Reads a file as the core would, with its fault. Returns the length, or a negative errno. */
int node_read(struct node *file, char *text, size_t size);
/* The number at the start of a file, in any base. Returns 0 or a negative errno. */
int node_read_number(struct node *from, const char *path, uint64_t *number);
/* Applies one command that changes the files; false if @verb is none. */
bool files_change(const char *verb, const char *path, const char *argument);
int descriptor_open(struct node *node);

/* sim_ioctl.c. Returns once the RTNL lock is free. */
void take_rtnl(void);
