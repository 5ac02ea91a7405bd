#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "unit.h"

TEST(an_arena_keeps_its_texts_as_it_grows)
{
	struct arena arena = { 0 };
	const char *texts[2000];
	char text[NUMBER_SIZE];

	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < LENGTH(texts); i++) {
			text_put_u64(text, i);
			texts[i] = arena_text(&arena, text);
		}
		for (size_t i = 0; i < LENGTH(texts); i++) {
			text_put_u64(text, i);
			assert_string_equal(texts[i], text);
		}
		arena_reset(&arena);
	}
	arena_free(&arena);
}

GROUP(CASE(an_arena_keeps_its_texts_as_it_grows))
