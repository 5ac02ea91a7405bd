#include "collect/line.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

struct line line_read(struct batch *batch, int dir, const char *format, ...)
{
	char path[PATH_MAX], text[SYSFS_FILE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	int err = batch_check(batch, file_read_line(dir, path, text, sizeof(text)));

	return (struct line){ arena_text(&batch->arena, text), err };
}
