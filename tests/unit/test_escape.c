#include "escape.h"
#include "unit.h"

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
	put_influx_tag(&out, name, true);
	assert_holds(&out, "a\\ \"b\"\\,____\xc3\xa9\\=", hash);
	put_prometheus_value(&out, name, true);
	assert_holds(&out, "a \\\"b\\\",\\\\\\n__\xc3\xa9=", hash);
	put_prometheus_value(&out, "a b\n", true);
	assert_holds(&out, "a b\\n", 0);
	assert_int_equal(put_printable(&out, name, 100), 12);
	assert_holds(&out, "a \"b\",\\???\xc3\xa9=", 0);
	assert_int_equal(put_printable(&out, name, 4), 4);
	assert_holds(&out, "a \"+", 0);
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

GROUP(CASE(any_name_stays_text), CASE(only_valid_utf8_passes))
