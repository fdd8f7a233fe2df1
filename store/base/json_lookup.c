/* Looking into JSON that has been read, or at the start of some that has not. */
#include "base/json_input.h"

const struct json_value json_null;

const struct json_value *json_member(const struct json_value *object, const char *key)
{
	/* Backwards, as the last of two equal keys counts in JavaScript. */
	for (size_t i = object->type == JSON_OBJECT ? (size_t)object->count : 0; i; i -= 2)
		if (!strcmp(object->items[i - 2].text, key))
			return &object->items[i - 1];
	return &json_null;
}

bool json_flag(const struct json_value *object, const char *key)
{
	const struct json_value *value = json_member(object, key);
	return value->type == JSON_BOOLEAN && value->integer;
}

bool json_decimal(const struct json_value *value, struct decimal *ret)
{
	if (value->type == JSON_INTEGER) {
		*ret = (struct decimal){ .digits = value->integer };
		return true;
	}
	if (value->type != JSON_NUMBER)
		return false;
	struct span text = { value->text, value->count };
	bool negative = span_drop_prefix(&text, "-");
	if (!decimal_parse(text, ret))
		return false;
	ret->digits = negative ? -ret->digits : ret->digits;
	return true;
}

bool json_drop_token(struct span *text, const char *token)
{
	while (text->length && json_is_space(*text->at))
		*text = span_from(*text, 1);
	return span_drop_prefix(text, token);
}

struct span json_first_key(struct span head)
{
	if (!json_drop_token(&head, "{") || !json_drop_token(&head, "\""))
		return span_of("");
	const char *end = memchr(head.at, '"', head.length);
	return end ? span_between(head.at, end) : span_of("");
}
