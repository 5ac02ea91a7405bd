/* What all collectors share. It outlives every run, abandoned ones too. Any thread may use it. */
#pragma once

#include <stdatomic.h>

#include "collect/names.h"
#include "config/config.h"
#include "kernel/netlink.h"

#define CLASS_DIR "sys/class/infiniband"

struct env {
	struct config config;
	struct names names;
	struct netlink_stock sockets;
	atomic_int file_budget; /* how many more files may stay open */
};

/* Takes what @config owns. */
void env_init(struct env *env, struct config *config);
void env_free(struct env *env);

/* The root, ready to have "/sys" put behind it. */
const char *env_root(const struct env *env);
/* Opens a directory below the root. Returns the descriptor or a negative errno. */
__attribute__((format(printf, 2, 3))) int env_open(const struct env *env, const char *format, ...);
/* The same for the sysfs directory of an RDMA device, of one of its ports, or of a netdev. */
#define env_open_device(env, name) env_open(env, CLASS_DIR "/%s", name)
#define env_open_port(env, name, port) env_open(env, CLASS_DIR "/%s/ports/%u", name, port)
#define env_open_netdev(env, name) env_open(env, "sys/class/net/%s", name)
/* Opens the root's proc/, or returns -ESRCH where it is not of our PID namespace. */
int env_open_proc(const struct env *env);
