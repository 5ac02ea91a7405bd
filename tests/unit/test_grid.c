#include "unit.h"
#include "view/grid.h"

TEST(a_grid_fits_the_page_whatever_it_holds)
{
	static const struct column columns[] = { { "A", LEFT, 0, 18, .presence = ALWAYS },
						 { .title = "N" },
						 { "B", LEFT, 0, 40, OPTIONAL, .drop_turn = 1 },
						 { "C", LEFT, 20, PAGE_COLUMNS,
						   .presence = ALWAYS } };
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
				grid_add_remark(&grid, SEVERITY_WARNING,
						arena_text(&grid.arena, text));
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

TEST(columns_and_cells_past_the_limit_are_left_out)
{
	struct grid grid = { 0 };
	struct buffer out = { 0 };

	for (size_t i = 0; i / 2 < GRID_MOST_COLUMNS; i++)
		grid_add_column(&grid, (struct column){ .title = "A" });
	grid_row(&grid);
	for (size_t i = 0; i / 3 < GRID_MOST_COLUMNS; i++)
		grid_text(&grid, i < GRID_MOST_COLUMNS ? "1" : "2");
	assert_int_equal(grid_put(&grid, &out, SIZE_MAX), 3);
	put_char(&out, '\0');
	assert_int_equal(strlen(strchr(out.bytes, '1')), 3 * GRID_MOST_COLUMNS - 1);
	assert_null(strchr(out.bytes, '2'));
	buffer_free(&out);
	arena_free(&grid.arena);
}

GROUP(CASE(a_grid_fits_the_page_whatever_it_holds),
      CASE(columns_and_cells_past_the_limit_are_left_out))
