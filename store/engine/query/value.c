#include "engine/query/value.h"

#include <math.h>
#include <stdio.h>

struct value real_value(double real)
{
	if (fabs(real) < 0x1p63 && real == (double)(int64_t)real)
		return integer_value((int64_t)real);
	return isfinite(real) ? (struct value){ PERUN_REAL, .real = real } : NULL_VALUE;
}

int value_rank(struct value value)
{
	return value_is_number(value)	     ? 0
	       : value.type == PERUN_BOOLEAN ? 1
	       : value.type == PERUN_TEXT    ? 2
					     : 3;
}

int value_compare(struct value a, struct value b)
{
	if (value_rank(a) != value_rank(b) || a.type == PERUN_NULL)
		return COMPARE(value_rank(a), value_rank(b));
	if (a.type == PERUN_TEXT)
		return a.text == b.text ? 0 : strcmp(a.text, b.text);
	if (a.type == PERUN_REAL || b.type == PERUN_REAL)
		return COMPARE(value_as_real(a), value_as_real(b));
	return COMPARE(a.integer, b.integer);
}

uint32_t value_hash(struct value value)
{
	return value.type == PERUN_TEXT	  ? hash_bytes(value.text, strlen(value.text))
	       : value.type == PERUN_NULL ? 0
					  : hash_pair((uint64_t)value.integer, value.type);
}

struct number_text number_format(struct value number)
{
	struct number_text result;
	if (number.type != PERUN_REAL)
		return quotient_format(number.integer, 1);
	for (int digits = 15; digits <= 17; digits++) {
		snprintf(result.text, sizeof(result.text), "%.*g", digits, number.real);
		if (strtod(result.text, NULL) == number.real)
			break;
	}
	char *comma = strchr(result.text, ',');
	if (comma)
		*comma = '.';
	return result;
}

struct perun_error *value_keep(struct value *value, struct string_pool *pool)
{
	if (!value->is_transient)
		return NULL;
	value->is_transient = false;
	return string_keep(pool, span_of(value->text), &value->text);
}

void tuple_set_release(struct tuple_set *set)
{
	vec_release(&set->values);
	id_table_release(&set->index);
}

static uint32_t tuple_hash(const struct tuple_set *set, const struct value *tuple)
{
	uint32_t hash = 0;
	for (size_t i = 0; i < set->width; i++)
		hash = hash_pair(hash, value_hash(tuple[i]));
	return hash;
}

static bool tuple_is(const struct tuple_set *set, uint32_t id, const struct value *tuple)
{
	for (size_t i = 0; i < set->width; i++)
		if (value_compare(set->values.at[id * set->width + i], tuple[i]))
			return false;
	return true;
}

uint32_t tuple_set_find(const struct tuple_set *set, const struct value *tuple)
{
	return id_table_find(&set->index, tuple_hash(set, tuple), id, tuple_is(set, id, tuple));
}

struct perun_error *tuple_set_add(struct tuple_set *set, const struct value *tuple,
				  struct string_pool *pool, uint32_t *ret)
{
	uint32_t hash = tuple_hash(set, tuple);
	*ret = id_table_find(&set->index, hash, id, tuple_is(set, id, tuple));
	if (*ret != NONE)
		return NULL;
	for (size_t i = 0; i < set->width; i++) {
		TRY(vec_push(&set->values, tuple[i]));
		TRY(value_keep(vec_last(&set->values), pool));
	}
	*ret = (uint32_t)set->count++;
	return id_table_add(&set->index, hash, *ret);
}
