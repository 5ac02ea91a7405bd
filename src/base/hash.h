/* Hashes that are the same on every machine and in every release, since identifiers hold them. */
#pragma once

#include <stdint.h>
#include <string.h>

/* Folds @value into @hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return hash ^ hash >> 32;
}

static inline uint64_t hash_bytes(const char *bytes, size_t length)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
	return hash_mix(hash, 0);
}

static inline uint64_t hash_text(const char *text)
{
	return hash_bytes(text, strlen(text));
}
