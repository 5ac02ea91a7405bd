/* The way to one device during a run: its sysfs directory and a netlink socket. */
#pragma once

#include <sys/types.h>

#include "collect/collector.h"
#include "kernel/file.h"

/* In place of a port's number, for the files of the device as a whole. */
#define WHOLE_DEVICE UINT32_MAX

struct dev_reader {
	struct env *env;
	struct device_id device;
	ino_t inode; /* of the directory, once seen */

	/* During a run, at whose end .dir is to be closed. */
	struct batch *out;
	struct netlink *socket; /* NULL without netlink */
	int dir;		/* opened on first use, since kept files need none */
	bool is_gone;		/* the device vanished, or changed its name, under us */
};

void dev_begin(struct dev_reader *reader, const struct input *in, struct batch *out);

/* The device's sysfs directory, which stays the reader's, or a negative errno. */
int dev_dir(struct dev_reader *reader);
/*
 * Reads the first line of ports/@port/@dir/@name, and keeps it open in @file if that is not NULL.
 * It may block in the driver. Returns 0, or a negative errno with @text empty.
 */
int dev_read(struct dev_reader *reader, uint32_t port, const char *dir, const char *name,
	     struct kept_file *file, char *text, size_t size);
/* Is there such a file or directory? Asking costs no command. */
bool dev_has(struct dev_reader *reader, uint32_t port, const char *dir, const char *name);
/* As dir_list() on ports/@port/@dir. */
struct listing dev_list(struct dev_reader *reader, uint32_t port, const char *dir);
