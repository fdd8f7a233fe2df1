#include "tests/unit/unit.h"

#include <locale.h>

#include "base/escape.h"

static void check(void (*write)(FILE *, struct span), const char *text, const char *expected)
{
	AUTO_FREE char *written = NULL;
	size_t size;
	FILE *out = open_memstream(&written, &size);
	write(out, span_of(text));
	fclose(out);
	assert_string_equal(written, expected);
}

TEST(a_terminal_gets_no_control_characters)
{
	check(write_printable, "a<b>\\ \u00e9\U0001f525", "a<b>\\ \u00e9\U0001f525");
	check(write_printable, "\033[2J\r\n\t\177", "\\x1b[2J\\x0d\\x0a\\x09\\x7f");
	check(write_printable, "\xc2\x9b", "\\xc2\\x9b");
	check(write_printable, "\xe2\x80\xae\xe2\x80\xac", "\\xe2\\x80\\xae\\xe2\\x80\\xac");
}

TEST(bytes_that_are_not_utf8_are_shown_one_by_one)
{
	check(write_printable, "\xc0\xaf", "\\xc0\\xaf");		    /* overlong */
	check(write_printable, "\xed\xa0\x80", "\\xed\\xa0\\x80");	    /* a surrogate */
	check(write_printable, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"); /* past Unicode */
	check(write_printable, "\xe2\x82z\xe2", "\\xe2\\x82z\\xe2");	    /* cut short */
}

TEST(json_strings)
{
	check(write_json_string, "", "\"\"");
	check(write_json_string, "\"\\\n\xff\u00e9", "\"\\\"\\\\\\u000a\\ufffd\u00e9\"");
}

TEST(xml_text)
{
	check(write_xml_text, "<a b=\"'\">&]]>", "&lt;a b=&quot;&#39;&quot;&gt;&amp;]]&gt;");
	check(write_xml_text, "\001\xff\xef\xbf\xbf", "\\x01\\xff\\xef\\xbf\\xbf");
}

TEST(widths_are_those_on_the_screen)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	assert_int_equal(printable_width(span_of("abc")), 3);
	assert_int_equal(printable_width(span_of("\u65e5\u672c")), 4);
	assert_int_equal(printable_width(span_of("e\u0301")), 1);
	assert_int_equal(printable_width(span_of("\033\xff")), 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_terminal_gets_no_control_characters),
		cmocka_unit_test(bytes_that_are_not_utf8_are_shown_one_by_one),
		cmocka_unit_test(json_strings),
		cmocka_unit_test(xml_text),
		cmocka_unit_test(widths_are_those_on_the_screen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
