#include "formats/upstream_stats.h"

#include "model/figures.h"

void upstream_stats_release(struct upstream_stats *stats)
{
	vec_for_each(stat, &stats->all)
		vec_release(&stat->values);
	vec_release(&stats->all);
	string_pool_release(&stats->strings);
	string_pool_release(&stats->names);
}

bool signed_decimal_parse(struct span text, struct decimal *ret)
{
	bool negative = span_drop_prefix(&text, "-");
	if (!negative)
		span_drop_prefix(&text, "+");
	if (!decimal_parse(text, ret))
		return false;
	ret->digits = negative ? -ret->digits : ret->digits;
	return true;
}

struct span scalar_text(const struct json_value *value, struct number_text *room)
{
	if (value->type == JSON_BOOLEAN)
		return span_of(value->integer ? "true" : "false");
	if (value->type == JSON_NUMBER)
		return (struct span){ value->text, value->count };
	if (value->type != JSON_INTEGER)
		return json_text(value);
	*room = quotient_format(value->integer, 1);
	return span_of(room->text);
}

bool scalar_decimal(const struct json_value *value, struct decimal *ret)
{
	if (value->type != JSON_STRING)
		return json_decimal(value, ret);
	struct span text = span_trim(json_text(value));
	span_drop_suffix(&text, "s");
	return signed_decimal_parse(text, ret);
}

int64_t scalar_integer(const struct json_value *value, int64_t otherwise)
{
	struct decimal number;
	return scalar_decimal(value, &number) && !number.scale ? number.digits : otherwise;
}

struct perun_error *upstream_stats_add(struct upstream_stats *stats, struct span name,
				       struct span comparison, struct span unit)
{
	if (stats->all.count == MAX_FIGURES)
		return fail("there are more statistics than the limit of %d", MAX_FIGURES);
	struct upstream_stat stat = {
		.higher_is_better = !span_is(span_trim(comparison), "lower_is_better"),
	};
	name = span_trim(name);
	TRY(string_keep(&stats->strings, name.length ? name : span_of("stat"), &stat.name));
	while (string_is_known(&stats->names, span_of(stat.name)))
		TRY(string_format(&stats->strings, &stat.name, "%s (%zu)", stat.name,
				  stats->all.count + 1));
	TRY(string_keep(&stats->names, span_of(stat.name), &stat.name));
	unit = span_trim(unit);
	TRY(string_keep(&stats->strings,
			unit.length && !span_is(unit, "#") ? unit : span_of("count"), &stat.unit));
	return vec_push(&stats->all, stat);
}

struct perun_error *upstream_stats_push(struct upstream_stats *stats, size_t index,
					struct span value)
{
	struct upstream_stat *stat = &stats->all.at[index];
	struct decimal number;
	const char *text;
	value = span_trim(value);
	stat->has_numbers |= signed_decimal_parse(value, &number);
	TRY(string_keep(&stats->strings, value, &text));
	return vec_push(&stat->values, text);
}

struct perun_error *upstream_stats_apply(const struct upstream_stats *stats, size_t run,
					 struct perun_profile *profile)
{
	SCOPED(figures) figures = { 0 };
	int64_t not_numbers = 0;
	vec_for_each(stat, &stats->all) {
		struct span text = span_of(run < stat->values.count ? stat->values.at[run] : "");
		struct figure figure = { stat->name, stat->unit,
					 .higher_is_better = stat->higher_is_better };
		if (signed_decimal_parse(text, &figure.value)) {
			TRY(vec_push(&figures.all, figure));
		} else if (text.length) {
			not_numbers += stat->has_numbers;
			TRY(run_set_label(profile->runs.at, &profile->strings, span_of(stat->name),
					  text));
		}
	}
	if (not_numbers)
		TRY(run_add_loss(profile->runs.at, &profile->strings, "stats_not_numbers",
				 not_numbers,
				 "statistics that are numbers in other runs are not here, "
				 "and became labels: %" PRId64,
				 not_numbers));
	return add_figures(profile, &figures);
}
