#include "engine/query/expression.h"

void expression_free(struct expression *expression)
{
	vec_release(&expression->operands);
	vec_release(&expression->stored);
	pattern_free(expression->pattern);
	free(expression->by_node);
	free(expression->frames);
	free(expression);
}

struct value evaluate_constant(const struct expression *expression, size_t row)
{
	(void)row;
	return expression->constant;
}

struct value evaluate_column(const struct expression *expression, size_t row)
{
	return expression->column->read(expression->source, expression->column, row);
}

struct value evaluate_stored(const struct expression *expression, size_t row)
{
	return expression->stored.at[expression->varies ? row : 0];
}

struct value evaluate_mapped(const struct expression *expression, size_t row)
{
	uint32_t mapped = expression->map->at[row];
	return mapped == NONE ? NULL_VALUE : evaluate(expression->operands.at[0], mapped);
}

struct value evaluate_by_node(const struct expression *expression, size_t row)
{
	return boolean_value(expression->by_node[expression->source->nodes.at[row]] & 1);
}
