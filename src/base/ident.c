#include "base/ident.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"

#define HASH_LENGTH (IDENT_HASH_SIZE - 1)

void ident_hash(char out[IDENT_HASH_SIZE], const char *name)
{
	snprintf(out, IDENT_HASH_SIZE, "_%010" PRIx64, hash_text(name) >> 24);
}

bool ident_looks_hashed(const char *name)
{
	size_t length = strlen(name);

	return length >= HASH_LENGTH && name[length - HASH_LENGTH] == '_' &&
	       strspn(name + length - HASH_LENGTH + 1, "0123456789abcdef") == HASH_LENGTH - 1;
}

static bool is_safe(char c, bool allow_dash)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '_' || (c == '-' && allow_dash);
}

static size_t make(char *out, size_t longest, const char *name, bool allow_dash, bool hash)
{
	size_t length = 0;

	for (; name[length] && length < longest; length++) {
		out[length] = name[length];
		if (!is_safe(name[length], allow_dash)) {
			out[length] = '_';
			hash = true;
		}
	}
	out[length] = '\0';
	if (!hash && length && !name[length] && !ident_looks_hashed(name))
		return length;
	if (length > longest - HASH_LENGTH)
		length = longest - HASH_LENGTH;
	ident_hash(out + length, name);
	return length + HASH_LENGTH;
}

void ident_make(char out[IDENT_SIZE], const char *name)
{
	make(out, IDENT_SIZE - 1, name, true, false);
}

void ident_make_other(char out[IDENT_SIZE], const char *name)
{
	make(out, IDENT_SIZE - 1, name, true, true);
}

void ident_make_pair(char out[IDENT_SIZE], const char *first, const char *second)
{
	char tail[IDENT_SIZE / 2];
	size_t tail_length = make(tail, sizeof(tail) - 1, second, false, false);
	size_t length = make(out, IDENT_SIZE - 2 - tail_length, first, true, false);

	out[length] = '-';
	memcpy(out + length + 1, tail, tail_length + 1);
}
