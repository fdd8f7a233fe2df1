/* Writes JSON as it goes. The members of the two outer levels get a line each. */
#pragma once

#include <stdio.h>

#include "base/common.h"

struct json {
	FILE *out;
	int depth;
	bool has_member; /* the innermost object or array */
};

/* @key is NULL inside an array and for the document itself. */

/** @bracket is '{' or '['. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/** NULL gives null. */
void json_string(struct json *json, const char *key, const char *value);
void json_integer(struct json *json, const char *key, int64_t value);
/** null unless it @is_known. */
void json_integer_if(struct json *json, const char *key, bool is_known, int64_t value);
void json_quotient(struct json *json, const char *key, int64_t dividend, int64_t divisor);
/** To nine digits; null if it is no finite number. */
void json_real(struct json *json, const char *key, double value);
void json_boolean(struct json *json, const char *key, bool value);

/** @text is valid JSON. */
void json_raw(struct json *json, const char *key, const char *text);
