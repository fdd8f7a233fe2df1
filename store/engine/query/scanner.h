/* Takes the words, numbers and texts off a query. Each call first passes blanks and comments. */
#pragma once

#include "base/nearest.h"
#include "engine/query/pattern.h"
#include "engine/query/value.h"

struct scanner {
	const char *text, *at;
	const char *taken_end; /* of the last thing that was taken */
	struct string_pool *strings;
	const char *noun; /* what the text is, for messages */
};

enum {
	MAX_QUERY_BYTES = 1 << 20
};

struct perun_error *scanner_start(struct scanner *scanner, const char *text,
				  struct string_pool *strings) MUST_CHECK;

/** Where the next thing starts. */
const char *scan_place(struct scanner *scanner);
void scan_advance(struct scanner *scanner, size_t length);

bool is_name_character(char c);

/** The next word, which stays; empty if there is none. */
struct span scan_peek_word(struct scanner *scanner);

/** Take @token, a word or a sign, if it is next. */
bool scan_accept(struct scanner *scanner, const char *token);
struct perun_error *scan_expect(struct scanner *scanner, const char *token) MUST_CHECK;

bool scan_is_at_number(struct scanner *scanner);
bool scan_is_at_text(struct scanner *scanner);

/** *@unit is "ns", "bytes" or NULL. */
struct perun_error *scan_number(struct scanner *scanner, struct value *number,
				const char **unit) MUST_CHECK;
/** A text in any of the three kinds of quotes. */
struct perun_error *scan_quoted(struct scanner *scanner, const char **ret) MUST_CHECK;
/** A word, or anything in quotes. */
struct perun_error *scan_name(struct scanner *scanner, const char **ret) MUST_CHECK;
/** /REGEX/, or a text, which is a glob unless @is_regex. */
struct perun_error *scan_pattern(struct scanner *scanner, bool is_regex,
				 struct pattern **ret) MUST_CHECK;

#define fail_at(scanner, place, ...) \
	error_point(fail(__VA_ARGS__), (scanner)->text, (size_t)((place) - (scanner)->text))

/** "expected @what", at the next thing. */
struct perun_error *scan_expected(struct scanner *scanner, const char *what) ERROR_MAKER;

/** The error for nearest->wanted, which is in the query and is no known @what. */
struct perun_error *scan_unknown(struct scanner *scanner, const char *what,
				 const struct nearest *nearest) ERROR_MAKER;
