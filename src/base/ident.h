/*
 * Turns any name into an identifier that every receiver accepts: [A-Za-z0-9_-], 63 bytes.
 *
 * A name that had to change ends in a hash of the original, and so does one that merely looks as
 * if it did. Different names therefore stay different, and nothing depends on what else exists.
 */
#pragma once

#include <stdbool.h>

#define IDENT_SIZE 64
#define IDENT_HASH_SIZE 12

/* "_" and ten hex digits. */
void ident_hash(char out[IDENT_HASH_SIZE], const char *name);
bool ident_looks_hashed(const char *name);

void ident_make(char out[IDENT_SIZE], const char *name);
/* The same, hashed in any case: for a name that something else has a claim to. */
void ident_make_other(char out[IDENT_SIZE], const char *name);
/* "first-second", where the last dash always marks the join. */
void ident_make_pair(char out[IDENT_SIZE], const char *first, const char *second);
