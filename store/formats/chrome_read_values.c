/* The members of a trace event: its times, its ids and its arguments. */
#include "formats/chrome_reader.h"

enum {
	MAX_KEY_BYTES = 256
};

struct perun_error *chrome_open_event(const struct json_value *value, struct chrome_event *ret)
{
	if (value->type != JSON_OBJECT)
		return json_fail(value,
				 "an event is no JSON object; check the program that wrote it");
	const struct json_value *none = &json_null;
	*ret = (struct chrome_event){ value, none, none, none, none, none, none, none, none,
				      none,  none, none, none, none, none, none, none };
	for (size_t i = 0; i < value->count; i += 2) {
		struct span key = json_text(&value->items[i]);
#define MEMBER(member)                              \
	if (span_is(key, #member)) {                \
		ret->member = &value->items[i + 1]; \
		continue;                           \
	}
		/* clang-format off */
		MEMBER(ph) MEMBER(ts) MEMBER(pid) MEMBER(tid) MEMBER(name) MEMBER(cat)
		MEMBER(dur) MEMBER(args) MEMBER(tdur) MEMBER(cpu) MEMBER(id) MEMBER(id2)
		MEMBER(scope) MEMBER(sf) MEMBER(stack) MEMBER(weight)
		/* clang-format on */
#undef MEMBER
	}
	return NULL;
}

bool chrome_number(const struct json_value *value, struct decimal *ret)
{
	struct json_value number = *value;
	if (number.type == JSON_STRING)
		number.type = JSON_NUMBER;
	return json_decimal(&number, ret);
}

struct perun_error *chrome_time(const struct json_value *value, int64_t *ret)
{
	struct decimal time;
	if (!chrome_number(value, &time) || !decimal_rescale(&time, US_DIGITS) ||
	    magnitude_of(time.digits) > CHROME_MAX_TIME)
		return json_fail(value,
				 "a time is not a number of microseconds below 2^62 ns; check "
				 "the program that wrote it");
	*ret = time.digits;
	return NULL;
}

int16_t chrome_cpu(const struct chrome_event *event)
{
	struct decimal cpu;
	bool is_known =
		chrome_number(event->cpu, &cpu) && !cpu.scale && (uint64_t)cpu.digits <= INT16_MAX;
	return (int16_t)(is_known ? cpu.digits : -1);
}

struct perun_error *chrome_id(struct chrome_reader *reader, const struct json_value *value,
			      int64_t *ret)
{
	enum {
		MAX_DIGITS = 18 /* which leaves the most negative numbers for names */
	};
	*ret = value->type == JSON_INTEGER ? value->integer : -1;
	if (value->type != JSON_STRING && value->type != JSON_NUMBER)
		return NULL;
	struct span text = { value->text, value->count }, digits = text;
	bool negative = span_drop_prefix(&digits, "-");
	uint64_t number;
	if (digits.length <= MAX_DIGITS && span_to_decimal(digits, &number)) {
		*ret = negative ? -(int64_t)number : (int64_t)number;
		return NULL;
	}
	uint32_t index;
	TRY(string_id(&reader->ids, text, &index));
	*ret = INT64_MIN + index;
	return NULL;
}

/* False for a number that only its text can hold. */
static bool number_field(const struct json_value *value, struct field *field)
{
	struct decimal number;
	uint64_t large;
	bool parsed = json_decimal(value, &number);
	if (parsed && !number.scale && !number.rounded) {
		field->value = number.digits;
	} else if (parsed && !(number.rounded && magnitude_of(number.digits) < 1000000)) {
		double real = (double)number.digits / (double)power_of_ten(number.scale);
		memcpy(&field->value, &real, sizeof(real));
		field->type = FIELD_REAL;
	} else if (span_to_decimal((struct span){ value->text, value->count }, &large)) {
		field->value = (int64_t)large;
		field->type = FIELD_UNSIGNED;
	} else {
		return false;
	}
	return true;
}

static struct perun_error *add_argument(struct chrome_reader *reader, struct span key,
					const struct json_value *value)
{
	struct field field = { .type = FIELD_SIGNED };
	if (value->type == JSON_INTEGER || value->type == JSON_BOOLEAN) {
		field.value = value->integer;
	} else if (value->type == JSON_STRING || !number_field(value, &field)) {
		uint32_t text;
		TRY(builder_text(reader->builder, (struct span){ value->text, value->count },
				 &text));
		field = (struct field){ .value = text, .type = FIELD_TEXT };
	}
	TRY(builder_text(reader->builder, key, &field.key));
	if (reader->fields.count == INT32_MAX)
		return json_fail(value, "more than %d arguments; record a shorter trace",
				 INT32_MAX);
	return vec_push(&reader->fields, field);
}

/* @key holds the @length bytes of the path so far. The limit on nesting bounds the recursion. */
// NOLINTNEXTLINE(misc-no-recursion)
static struct perun_error *flatten(struct chrome_reader *reader, const struct json_value *value,
				   char *key, size_t length)
{
	bool is_object = value->type == JSON_OBJECT;
	if (!is_object && value->type != JSON_ARRAY)
		return value->type == JSON_NULL
			       ? NULL
			       : add_argument(reader, (struct span){ key, length }, value);
	if (length)
		key[length++] = '.';
	for (size_t i = 0; i < value->count; i++) {
		char index[24];
		if (!is_object)
			snprintf(index, sizeof(index), "%zu", i);
		struct span step = is_object ? json_text(&value->items[i++]) : span_of(index);
		if (length + step.length > MAX_KEY_BYTES) {
			reader->losses[LOSS_ARGUMENTS]++;
			continue;
		}
		memcpy(key + length, step.at, step.length);
		TRY(flatten(reader, &value->items[i], key, length + step.length));
	}
	return NULL;
}

struct perun_error *chrome_read_arguments(struct chrome_reader *reader,
					  const struct json_value *args)
{
	char key[MAX_KEY_BYTES + 1];
	/* Chrome writes a word in place of the arguments that it filters out. */
	if (args->type != JSON_OBJECT && args->type != JSON_NULL)
		return flatten(reader, args, strcpy(key, "args"), strlen("args"));
	return flatten(reader, args, key, 0);
}
