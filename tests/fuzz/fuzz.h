/* What the fuzz targets share. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(int condition)
{
	if (!condition)
		abort();
}

/* The input with a NUL behind it, in a block that ends there. The caller frees it. */
static inline char *as_text(const uint8_t *data, size_t size)
{
	char *text = calloc(1, size + 1);

	require(text != NULL);
	return memcpy(text, data, size);
}
