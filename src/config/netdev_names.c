#include "config/netdev_names.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static void read_line(const char *path, char text[NUMBER_SIZE])
{
	FILE *file = fopen(path, "re");

	if (!file || !fgets(text, NUMBER_SIZE, file))
		text[0] = '\0';
	text_cut_line(text);
	if (file)
		fclose(file);
}

/* An adapter's netdev belongs to its PCI function, and dev_port counts the ports from 0. */
static bool find_by_function(const char *device, const char *netdev, uint64_t *port)
{
	char path[PATH_MAX], text[NUMBER_SIZE];

	snprintf(path, sizeof(path), "%s/device/net/%s/dev_port", device, netdev);
	read_line(path, text);
	*port = text_to_u64(text, port) ? *port + 1 : 1;
	*strrchr(path, '/') = '\0';
	return access(path, F_OK) == 0;
}

/* A bond, and the netdev under rxe, is named only by the port's first GID. */
static bool find_by_gid(const char *device, const char *netdev, uint64_t *port)
{
	char path[PATH_MAX], text[NUMBER_SIZE];

	snprintf(path, sizeof(path), "%s/ports/1/gid_attrs/ndevs/0", device);
	read_line(path, text);
	*port = 1;
	return strcmp(text, netdev) == 0;
}

static bool find_port(const char *root, const char *netdev, char name[PATTERN_SIZE])
{
	char path[PATH_MAX];
	glob_t devices = { 0 };
	uint64_t port;

	*name = '\0';
	snprintf(path, sizeof(path), "%s/sys/class/infiniband/%s", root, netdev);
	if (strpbrk(netdev, "*?[/:") || access(path, F_OK) == 0)
		return false;
	snprintf(path, sizeof(path), "%s/sys/class/infiniband/*", root);
	glob(path, 0, NULL, &devices);
	for (char **device = devices.gl_pathv; device && *device && !*name; device++)
		if (find_by_function(*device, netdev, &port) || find_by_gid(*device, netdev, &port))
			snprintf(name, PATTERN_SIZE, "%s:%u", strrchr(*device, '/') + 1,
				 (unsigned)port);
	globfree(&devices);
	return *name;
}

static int resolve(const char *root, struct patterns *list)
{
	struct patterns resolved = { 0 };
	char name[PATTERN_SIZE], why[MESSAGE_SIZE];
	int err = 0;

	vec_each(item, list)
		if (!err)
			err = patterns_add(
				&resolved,
				find_port(root, (*item)->text, name) ? name : (*item)->text, why);
	patterns_free(err ? &resolved : list);
	if (!err)
		*list = resolved;
	return err;
}

int netdev_names_resolve(struct config *config)
{
	const char *root = config->root ? config->root : "";
	int err = resolve(root, &config->devices);

	return err ? err : resolve(root, &config->excluded_devices);
}
