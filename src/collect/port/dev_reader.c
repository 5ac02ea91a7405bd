#include "collect/port/dev_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define PATH_SIZE (COUNTER_NAME_SIZE + DEVICE_NAME_SIZE + 64)

void dev_begin(struct dev_reader *reader, const struct input *in, struct batch *out)
{
	*reader = (struct dev_reader){ in->env, in->device, reader->inode,
				       out,	in->socket, .dir = NOT_OPENED };
}

int dev_dir(struct dev_reader *reader)
{
	struct stat status;

	if (reader->dir != NOT_OPENED)
		return reader->dir;
	reader->dir = env_open_device(reader->env, reader->device.name);
	if (batch_check(reader->out, reader->dir) < 0) {
		/* Netlink may know a device that this sysfs never showed. */
		reader->is_gone =
			reader->dir == -ENOENT && (reader->inode || !reader->device.has_netlink);
	} else if (reader->device.is_live && fstat(reader->dir, &status) == 0) {
		/* Another device may have taken the name since the devices were listed. */
		reader->is_gone = reader->inode && reader->inode != status.st_ino;
		if (!reader->inode)
			reader->inode = status.st_ino;
	}
	return reader->dir;
}

static const char *make_path(char path[PATH_SIZE], uint32_t port, const char *dir, const char *name)
{
	if (port == WHOLE_DEVICE)
		snprintf(path, PATH_SIZE, "%s/%s", dir, name);
	else
		snprintf(path, PATH_SIZE, "ports/%" PRIu32 "/%s/%s", port, dir, name);
	return path;
}

int dev_read(struct dev_reader *reader, uint32_t port, const char *dir, const char *name,
	     struct kept_file *file, char *text, size_t size)
{
	char path[PATH_SIZE];
	int length;

	if (file && file->budget) {
		length = kept_read(file, text, size);
		/* Drivers return ENODEV too, so only the directory shows that the device left. */
		if (length == -ENODEV)
			dev_dir(reader);
	} else {
		int device = dev_dir(reader);
		/* A saved tree's files may be replaced, which a kept file would not show. */
		bool may_keep = file && reader->device.is_live;

		length = kept_open(file, may_keep ? &reader->env->file_budget : NULL,
				   reader->is_gone ? -ENODEV : device,
				   make_path(path, port, dir, name), text, size);
	}
	text_cut_line(text);
	return length < 0 ? batch_check(reader->out, length) : 0;
}

bool dev_has(struct dev_reader *reader, uint32_t port, const char *dir, const char *name)
{
	char path[PATH_SIZE];

	return file_exists(dev_dir(reader), make_path(path, port, dir, name));
}

struct listing dev_list(struct dev_reader *reader, uint32_t port, const char *dir)
{
	char path[PATH_SIZE];

	return dir_list(&reader->out->arena, dev_dir(reader), make_path(path, port, dir, ""));
}
