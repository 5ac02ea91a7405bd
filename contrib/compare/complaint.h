/* What rdmacompare says on standard error. */
#pragma once

#include <stdbool.h>

enum exit_status {
	EXIT_ALIKE,
	EXIT_ODD,
	EXIT_NO_ANSWER
};

/* One line, safe for a terminal. Returns false, for a caller that is giving up. */
__attribute__((format(printf, 1, 2))) bool tell(const char *format, ...);

__attribute__((noreturn)) void exit_for_memory(void);

/* An answer from part of the reports would be wrong, so a shortage of memory ends the program. */
static inline void need_memory(bool has_got_it)
{
	if (!has_got_it)
		exit_for_memory();
}

#define must_add(vec, ...) need_memory(vec_add(vec, __VA_ARGS__) == 0)
/* Passes on a pointer that is NULL only when memory is short. */
#define must_have(pointer) ((__typeof__(pointer))not_null(pointer))

static inline void *not_null(void *pointer)
{
	need_memory(pointer);
	return pointer;
}
