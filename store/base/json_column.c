#include "base/json_column.h"

#include "base/decimal.h"

void column_open(struct json_column *column, FILE *out, const char *key)
{
	column->out = out;
	column->has_item = false;
	column->used = 0;
	fprintf(out, "\"%s\":[", key);
}

void column_close(struct json_column *column)
{
	fwrite(column->buffer, 1, column->used, column->out);
	fputs("],", column->out);
}

void column_quotient(struct json_column *column, int64_t dividend, int64_t divisor)
{
	if (divisor == 1)
		column_integer(column, dividend);
	else
		column_literal(column, quotient_format(dividend, divisor).text);
}

void column_milliseconds(struct json_column *column, int64_t nanoseconds)
{
	enum {
		MILLION = 1000000
	};
	if (UNLIKELY(nanoseconds < 0)) {
		column_quotient(column, nanoseconds, MILLION);
		return;
	}
	column_integer(column, nanoseconds / MILLION);
	int32_t rest = (int32_t)(nanoseconds % MILLION);
	if (rest)
		column->buffer[column->used++] = '.';
	for (; rest; rest = rest % (MILLION / 10) * 10)
		column->buffer[column->used++] = (char)('0' + rest / (MILLION / 10));
}

void column_repeat(FILE *out, const char *key, const char *text, size_t count)
{
	struct json_column column;
	column_open(&column, out, key);
	while (count--)
		column_literal(&column, text);
	column_close(&column);
}
