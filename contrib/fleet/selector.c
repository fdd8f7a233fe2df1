#include "contrib/fleet/selector.h"

#include <time.h>

#include "base/age.h"
#include "contrib/fleet/client.h"
#include "model/run.h"

enum {
	MAX_SELECTOR_BYTES = 1000,
	MAX_SELECTOR_TERMS = 16,
};

/* As run_value(). */
static struct perun_error *key_to_sql(const char *key, char **ret)
{
	AUTO_FREE char *literal = NULL, *own = NULL;
	int fact = 0;
	while (fact < RUN_FACTS && strcmp(key, run_fact_names[fact]) != 0)
		fact++;
	TRY(sql_literal(span_of(key), &literal));
	if (!strcmp(key, "name"))
		return format_string(ret, "name");
	TRY(fact < RUN_FACTS ? format_string(&own, "facts[%d]", fact + 1)
			     : format_string(&own, "''"));
	return format_string(ret,
			     "if(has(label_keys, %s), label_values[indexOf(label_keys, %s)], %s)",
			     literal, literal, own);
}

/** A part of a selector, with its backslashes undone. */
struct piece {
	byte_vec text;
	byte_vec regex; /* that matches it, where a '*' stands for anything */
	bool has_star;
};

static void piece_release(struct piece *piece)
{
	vec_release(&piece->text);
	vec_release(&piece->regex);
}

static struct perun_error *take_piece(const char **at, const char *stops, struct piece *piece)
{
	for (; **at && !strchr(stops, **at); ++*at) {
		bool is_star = **at == '*';
		*at += **at == '\\' && (*at)[1];
		piece->has_star |= is_star;
		TRY(vec_push(&piece->text, **at));
		TRY(vec_append(&piece->regex, is_star ? "." : "\\",
			       strchr("\\^$.|?*+()[]{}", **at) != NULL));
		TRY(vec_push(&piece->regex, **at));
	}
	TRY(vec_push(&piece->text, '\0'));
	return vec_push(&piece->regex, '\0');
}

/* A kernel's version may go on, as 6.1 does in 6.1.0-25-amd64; but 6.12 is another. */
static struct perun_error *match_label(const char *key, const struct piece *value, char **ret)
{
	AUTO_FREE char *column = NULL, *regex = NULL, *literal = NULL;
	bool is_version = !strcmp(key, "kernel"), is_exact = !is_version && !value->has_star;
	TRY(key_to_sql(key, &column));
	TRY(format_string(&regex, "(?s)^%s%s$", value->regex.at, is_version ? "([-.+_].*)?" : ""));
	TRY(sql_literal(span_of(is_exact ? value->text.at : regex), &literal));
	return format_string(ret, is_exact ? "%s = %s" : "match(%s, %s)", column, literal);
}

static struct perun_error *parse_date(const char *text, int64_t *ret)
{
	static const char *const forms[] = { "%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S" };
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		struct tm date = { 0 };
		const char *end = strptime(text, forms[i], &date);
		int day = date.tm_mday;
		*ret = timegm(&date);
		/* These two take February 30 for a day in March, and "26" for the year 26. */
		if (end && !*end && date.tm_mday == day && strspn(text, "0123456789") == 4)
			return NULL;
	}
	return fail("'%.60s' is no date; write it like 2026-03-01 or 2026-03-01T14:30, in UTC",
		    text);
}

static struct perun_error *match_time(const char *key, const char *sign, const char *value,
				      int64_t now, char **ret)
{
	int64_t time;
	bool is_age = !strcmp(key, "age");
	if (!is_age && strcmp(key, "date") != 0)
		return fail("only date and age go with '%s'; write \\%c for the sign itself", sign,
			    *sign);
	TRY(is_age ? parse_age(value, &time) : parse_date(value, &time));
	return is_age ? format_string(ret, "%" PRId64 " - date %s %" PRId64, now, sign, time)
		      : format_string(ret, "date %s %" PRId64, sign, time);
}

static struct perun_error *take_term(const char **at, int64_t now, byte_vec *sql)
{
	static const char *const signs[] = { "!=", "<=", ">=", "=", "<", ">", "" };
	SCOPED(piece) key = { 0 }, value = { 0 };
	AUTO_FREE char *condition = NULL;
	const char *const *sign = signs;
	TRY(take_piece(at, ",!=<>", &key));
	while (!span_starts(span_of(*at), *sign))
		sign++;
	if (!*key.text.at || (!**sign && **at == '!'))
		return fail(
			"expected NAME, KEY=VALUE, KEY!=VALUE, date>=DAY or age<AGE; a backslash quotes a sign");
	*at += strlen(*sign);
	TRY(take_piece(at, ",", &value));
	if (**sign == '<' || **sign == '>')
		TRY(match_time(key.text.at, *sign, value.text.at, now, &condition));
	else
		TRY(**sign ? match_label(key.text.at, &value, &condition)
			   : match_label("name", &key, &condition));
	const char *joint = **sign == '!' ? " AND NOT (" : " AND (";
	TRY(vec_append(sql, joint, strlen(joint)));
	TRY(vec_append(sql, condition, strlen(condition)));
	return vec_push(sql, ')');
}

struct perun_error *selector_to_sql(const char *selector, int64_t now, char **ret)
{
	SCOPED_VEC byte_vec sql = { 0 };
	TRY(vec_push(&sql, '1'));
	int terms = 0;
	for (const char *at = selector; *at; at += *at == ',') {
		if (++terms > MAX_SELECTOR_TERMS || strlen(selector) > MAX_SELECTOR_BYTES)
			return fail("a selector can have %d terms and %d bytes; use '*'",
				    MAX_SELECTOR_TERMS, MAX_SELECTOR_BYTES);
		TRY(error_wrap(take_term(&at, now, &sql), "selector '%.60s'", selector));
	}
	TRY(vec_push(&sql, '\0'));
	*ret = TAKE(sql.at);
	return NULL;
}
