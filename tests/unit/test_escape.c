#include "base/vec.h"
#include "escape.h"
#include "unit.h"
#include "view/grid.h"

static void assert_holds(struct buffer *buffer, const char *text, size_t more)
{
	assert_int_equal(buffer->length, strlen(text) + more);
	assert_memory_equal(buffer->bytes, text, strlen(text));
	buffer_free(buffer);
}

TEST(any_name_stays_text)
{
	const size_t hash = 11;
	const char *name = "a \"b\",\\\n\x1b\xff\xc3\xa9=";
	struct buffer out = { 0 };

	put_json_string(&out, name);
	assert_holds(&out, "\"a \\\"b\\\",\\\\\\u000a\\u001b\xef\xbf\xbd\xc3\xa9=\"", 0);
	put_influx_tag(&out, name);
	assert_holds(&out, "a\\ \"b\"\\,____\xc3\xa9\\=", hash);
	put_prometheus_value(&out, name);
	assert_holds(&out, "a \\\"b\\\",\\\\\\n__\xc3\xa9=", hash);
	put_prometheus_value(&out, "a b\n");
	assert_holds(&out, "a b\\n", 0);
	assert_int_equal(put_printable(&out, name, 100), 12);
	assert_holds(&out, "a \"b\",\\???\xc3\xa9=", 0);
	assert_int_equal(put_printable(&out, name, 4), 4);
	assert_holds(&out, "a \"+", 0);
}

TEST(a_grid_fits_the_page_whatever_it_holds)
{
	static const struct column columns[] = { { "A", LEFT, 0, 18, ALWAYS, 0 },
						 { .title = "N" },
						 { "B", LEFT, 0, 40, OPTIONAL, 1 },
						 { "C", LEFT, 20, PAGE_COLUMNS, ALWAYS, 0 } };
	uint64_t seed = 1;

	for (int round = 0; round < 1000; round++) {
		struct grid grid = { .screen.columns =
					     round % 2 ? 20 + random_below(&seed, 200) : 0 };
		struct buffer out = { 0 };
		size_t width = 0, lines = 0, most_lines = 1 + random_below(&seed, 40);

		grid_begin(&grid, "rows", columns, LENGTH(columns));
		for (size_t cell = 0; cell < 3 * LENGTH(columns); cell++) {
			char text[200] = "";

			memset(text, 'x', random_below(&seed, cell % 4 == 1 ? 20 : 199));
			if (cell % LENGTH(columns) == 0) {
				grid_row(&grid);
				grid_alert(&grid, SEVERITY_WARNING, text);
			}
			grid_text(&grid, text);
			grid_remark(&grid, "%s", text);
		}

		size_t counted = grid_put(&grid, &out, most_lines);

		for (size_t i = 0; i < out.length; i++) {
			width = out.bytes[i] == '\n' ? 0 : width + 1;
			lines += !width;
			assert_true(width <= page_columns(&grid.screen));
		}
		assert_true(out.length && !width && lines == counted && lines <= most_lines);
		buffer_free(&out);
		arena_free(&grid.arena);
	}
}

TEST(only_valid_utf8_passes)
{
	static const char *const bad[] = { "\x80",	   "\xc0\xaf",	       "\xe2\x82",
					   "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff" };
	uint32_t c;

	assert_int_equal(text_utf8("\xe2\x82\xac", &c), 3);
	assert_int_equal(c, 0x20ac);
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_int_equal(text_utf8(bad[i], &c), 0);
}

GROUP(CASE(only_valid_utf8_passes), CASE(any_name_stays_text),
      CASE(a_grid_fits_the_page_whatever_it_holds))
