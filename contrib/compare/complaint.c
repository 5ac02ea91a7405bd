#include "complaint.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/limits.h"
#include "escape.h"

bool tell(const char *format, ...)
{
	char text[2 * MESSAGE_SIZE];
	struct buffer line = { 0 };
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	put(&line, "rdmacompare: ");
	put_printable(&line, text, SIZE_MAX);
	put_char(&line, '\n');
	need_memory(!line.failed);
	fwrite(line.bytes, 1, line.length, stderr);
	buffer_free(&line);
	return false;
}

void exit_for_memory(void)
{
	fputs("rdmacompare: out of memory\n", stderr);
	exit(EXIT_NO_ANSWER);
}
