#include "collect/env.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "kernel/file.h"
#include "kernel/proc.h"

/* Some of the host daemon's plugins use select(), which fails from descriptor 1024 on. */
#define MOST_KEPT_FILES 384

void env_init(struct env *env, struct config *config)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	*env = (struct env){ *config, .names.lock = PTHREAD_MUTEX_INITIALIZER,
			     .file_budget = (int)MIN(limit.rlim_cur / 4, MOST_KEPT_FILES) };
	*config = (struct config){ 0 };

	char *root = env->config.root;

	for (size_t end = root ? strlen(root) : 0; end && root[end - 1] == '/'; end--)
		root[end - 1] = '\0';
}

void env_free(struct env *env)
{
	netlink_stock_free(&env->sockets);
	names_free(&env->names);
	config_free(&env->config);
}

const char *env_root(const struct env *env)
{
	return env->config.root ? env->config.root : "";
}

int env_open(const struct env *env, const char *format, ...)
{
	char relative[PATH_MAX], path[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(relative, sizeof(relative), format, args);
	va_end(args);
	if (snprintf(path, sizeof(path), "%s/%s", env_root(env), relative) >= (int)sizeof(path))
		return -ENAMETOOLONG;
	return dir_open(AT_FDCWD, path);
}

int env_open_proc(const struct env *env)
{
	int proc = env_open(env, "proc");
	int err = proc < 0 ? 0 : proc_check_ours(proc);

	if (err)
		fd_close(proc);
	return err ? err : proc;
}
