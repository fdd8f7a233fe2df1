#include "views/json.h"

#include <math.h>

#include "base/decimal.h"
#include "base/escape.h"

enum {
	LEVELS_WITH_LINES = 2
};

static void break_line(const struct json *json, int depth)
{
	fprintf(json->out, "\n%*s", 2 * depth, "");
}

static void begin_member(struct json *json, const char *key)
{
	bool on_own_line = json->depth && json->depth <= LEVELS_WITH_LINES;
	if (json->has_member)
		fputs(on_own_line ? "," : ", ", json->out);
	if (on_own_line)
		break_line(json, json->depth);
	json->has_member = true;
	if (key) {
		write_json_string(json->out, span_of(key));
		fputs(": ", json->out);
	}
}

void json_open(struct json *json, const char *key, char bracket)
{
	begin_member(json, key);
	putc(bracket, json->out);
	json->depth++;
	json->has_member = false;
}

void json_close(struct json *json, char bracket)
{
	if (json->depth-- <= LEVELS_WITH_LINES && json->has_member)
		break_line(json, json->depth);
	putc(bracket, json->out);
	json->has_member = true;
	if (!json->depth)
		putc('\n', json->out);
}

void json_raw(struct json *json, const char *key, const char *text)
{
	begin_member(json, key);
	fputs(text, json->out);
}

void json_string(struct json *json, const char *key, const char *value)
{
	json_raw(json, key, value ? "" : "null");
	if (value)
		write_json_string(json->out, span_of(value));
}

void json_integer(struct json *json, const char *key, int64_t value)
{
	json_quotient(json, key, value, 1);
}

void json_integer_if(struct json *json, const char *key, bool is_known, int64_t value)
{
	json_raw(json, key, is_known ? quotient_format(value, 1).text : "null");
}

void json_quotient(struct json *json, const char *key, int64_t dividend, int64_t divisor)
{
	json_raw(json, key, quotient_format(dividend, divisor).text);
}

void json_boolean(struct json *json, const char *key, bool value)
{
	json_raw(json, key, value ? "true" : "false");
}

void json_real(struct json *json, const char *key, double value)
{
	char text[32];
	snprintf(text, sizeof(text), "%.9g", value);
	/* A program that uses the library may have set a locale. */
	if (strchr(text, ','))
		*strchr(text, ',') = '.';
	json_raw(json, key, isfinite(value) ? text : "null");
}
