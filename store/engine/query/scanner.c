#include "engine/query/scanner.h"

#include "base/escape.h"
#include "base/files.h"

struct perun_error *scanner_start(struct scanner *scanner, const char *text,
				  struct string_pool *strings)
{
	struct span rest = span_of(text);
	span_drop_prefix(&rest, "\xef\xbb\xbf");
	*scanner = (struct scanner){ text, rest.at, rest.at, strings, "query" };
	return rest.length > MAX_QUERY_BYTES
		       ? fail("a query can have up to %d bytes; write it more simply",
			      MAX_QUERY_BYTES)
		       : NULL;
}

const char *scan_place(struct scanner *scanner)
{
	for (;;) {
		scanner->at += strspn(scanner->at, " \t\r\n");
		if (*scanner->at != '#')
			return scanner->at;
		scanner->at += strcspn(scanner->at, "\n");
	}
}

void scan_advance(struct scanner *scanner, size_t length)
{
	scanner->taken_end = scanner->at += length;
}

bool is_name_character(char c)
{
	return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c & 0x80;
}

struct span scan_peek_word(struct scanner *scanner)
{
	struct span word = { scan_place(scanner), 0 };
	while (is_name_character(word.at[word.length]))
		word.length++;
	return word;
}

bool scan_accept(struct scanner *scanner, const char *token)
{
	size_t length = strlen(token);
	const char *at = scan_place(scanner);
	if (strncmp(at, token, length) != 0 ||
	    (is_name_character(*token) && is_name_character(at[length])) ||
	    (!strcmp(token, "|") && at[1] == '|'))
		return false;
	scan_advance(scanner, length);
	return true;
}

struct perun_error *scan_expected(struct scanner *scanner, const char *what)
{
	struct span found = scan_peek_word(scanner);
	if (!*found.at)
		return fail_at(scanner, found.at, "expected %s, but the %s ends", what,
			       scanner->noun);
	found.length = MAX(found.length, 1);
	return fail_at(scanner, found.at, "expected %s, not '%.*s'", what, SPAN_EXCERPT(found));
}

struct perun_error *scan_expect(struct scanner *scanner, const char *token)
{
	char quoted[16];
	snprintf(quoted, sizeof(quoted), "'%s'", token);
	return scan_accept(scanner, token) ? NULL : scan_expected(scanner, quoted);
}

struct perun_error *scan_unknown(struct scanner *scanner, const char *what,
				 const struct nearest *nearest)
{
	return fail_at(scanner, nearest->wanted.at, "no %s '%.*s'; %s", what,
		       SPAN_EXCERPT(nearest->wanted), nearest_advice(nearest).text);
}

bool scan_is_at_number(struct scanner *scanner)
{
	const char *at = scan_place(scanner);
	return is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]));
}

bool scan_is_at_text(struct scanner *scanner)
{
	return *scan_place(scanner) == '"' || *scanner->at == '\'';
}

static const struct {
	const char *suffix, *unit;
	int64_t factor;
} units[] = {
	{ "ns", "ns", 1 },
	{ "us", "ns", 1000 },
	{ "\u00b5s", "ns", 1000 },
	{ "ms", "ns", 1000000 },
	{ "s", "ns", 1000000000 },
	{ "min", "ns", 60000000000 },
	{ "h", "ns", 3600000000000 },
	{ "B", "bytes", 1 },
	{ "KiB", "bytes", 1 << 10 },
	{ "MiB", "bytes", 1 << 20 },
	{ "GiB", "bytes", 1 << 30 },
	{ "TiB", "bytes", INT64_C(1) << 40 },
	{ "kB", "bytes", 1000 },
	{ "KB", "bytes", 1000 },
	{ "MB", "bytes", 1000000 },
	{ "GB", "bytes", 1000000000 },
	{ "k", NULL, 1000 },
	{ "M", NULL, 1000000 },
	{ "G", NULL, 1000000000 },
	{ "", NULL, 1 },
};

static struct span take_digits(struct scanner *scanner)
{
	const char *start = scanner->at, *end = start + strspn(start, "0123456789.");
	const char *exponent = end + (*end == 'e' || *end == 'E');
	exponent += exponent > end && (*exponent == '+' || *exponent == '-');
	if (exponent > end && is_digit(*exponent))
		end = exponent + strspn(exponent, "0123456789");
	scan_advance(scanner, (size_t)(end - start));
	return span_between(start, end);
}

struct perun_error *scan_number(struct scanner *scanner, struct value *number, const char **unit)
{
	struct span word = scan_peek_word(scanner), hex = word;
	uint64_t bits;
	*unit = NULL;
	if (span_drop_prefix(&hex, "0x") && span_to_hex(hex, &bits)) {
		scan_advance(scanner, word.length);
		*number = integer_value((int64_t)bits);
		return NULL;
	}
	struct decimal decimal;
	if (!decimal_parse(take_digits(scanner), &decimal) || decimal.rounded)
		return fail_at(scanner, word.at,
			       "this is no number below 2^63 with at most %d decimals", MAX_SCALE);
	struct span suffix = { scanner->at, 0 };
	if (is_name_character(*suffix.at))
		suffix = scan_peek_word(scanner);
	struct nearest nearest = { .wanted = suffix };
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		nearest_offer(&nearest, units[i].suffix);
		if (!span_is(suffix, units[i].suffix))
			continue;
		int64_t product, divisor = power_of_ten(decimal.scale);
		*number = __builtin_mul_overflow(decimal.digits, units[i].factor, &product)
				  ? real_value((double)decimal.digits / (double)divisor *
					       (double)units[i].factor)
				  : quotient_value(product, divisor);
		*unit = units[i].unit;
		scan_advance(scanner, suffix.length);
		return NULL;
	}
	return scan_unknown(scanner, "unit", &nearest);
}

/* A backslash quotes the closing sign; with @keeps_pairs, two of them stay two. */
static struct perun_error *take_quoted(struct scanner *scanner, bool keeps_pairs, const char **ret)
{
	SCOPED_VEC byte_vec text = { 0 };
	const char *start = scan_place(scanner), *at = start + 1;
	for (; *at != *start; at++) {
		if (!*at)
			return fail_at(scanner, start, "this %c is never closed", *start);
		if (at[0] == '\\' && at[1] == '\\' && keeps_pairs)
			TRY(vec_push(&text, *at++));
		else if (at[0] == '\\' && (at[1] == '\\' || at[1] == *start))
			at++;
		TRY(vec_push(&text, *at));
	}
	scan_advance(scanner, (size_t)(at + 1 - start));
	return string_keep(scanner->strings, span_of_bytes(&text), ret);
}

struct perun_error *scan_quoted(struct scanner *scanner, const char **ret)
{
	return take_quoted(scanner, false, ret);
}

struct perun_error *scan_name(struct scanner *scanner, const char **ret)
{
	if (scan_is_at_text(scanner) || *scanner->at == '`')
		return scan_quoted(scanner, ret);
	struct span word = scan_peek_word(scanner);
	if (!word.length)
		return scan_expected(scanner, "a name");
	scan_advance(scanner, word.length);
	return string_keep(scanner->strings, word, ret);
}

struct perun_error *scan_pattern(struct scanner *scanner, bool is_regex, struct pattern **ret)
{
	const char *start = scan_place(scanner), *text = "";
	bool has_slashes = *start == '/';
	if (!has_slashes && !scan_is_at_text(scanner))
		return scan_expected(scanner, "a pattern, such as \"parse*\" or /^parse/");
	TRY(take_quoted(scanner, has_slashes, &text));
	const char *end = scanner->at - 1;
	bool ignores_case = has_slashes && *scanner->at == 'i' && scan_accept(scanner, "i");
	struct perun_error *error =
		pattern_create(text, is_regex || has_slashes, ignores_case, ret);
	if (!error || !error->subject)
		return error;
	return error_point(error, scanner->text,
			   (size_t)(MIN(start + 1 + error->offset, end) - scanner->text));
}
