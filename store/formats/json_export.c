#include "formats/json_export.h"

#include <math.h>

#include "base/escape.h"
#include "model/noise.h"

void write_text_member(FILE *out, const char *key, const char *text)
{
	fprintf(out, "\"%s\":", key);
	write_json_string(out, span_of(text));
	putc(',', out);
}

void write_metric_members(FILE *out, const struct metric *metric)
{
	write_text_member(out, "source", metric->source);
	write_text_member(out, "metric", metric->name);
	write_text_member(out, "unit", metric->unit);
	write_text_member(out, "noise", noise_names[metric->noise]);
	fprintf(out, "\"peak\":%s,\"higherIsBetter\":%s,",
		metric->combination == COMBINE_PEAK ? "true" : "false",
		metric->higher_is_better ? "true" : "false");
}

struct metric json_metric(const struct json_value *object)
{
	struct metric kind = {
		.source = json_text(json_member(object, "source")).at,
		.name = json_text(json_member(object, "metric")).at,
		.unit = json_text(json_member(object, "unit")).at,
		.combination = json_flag(object, "peak") ? COMBINE_PEAK : COMBINE_SUM,
		.higher_is_better = json_flag(object, "higherIsBetter"),
	};
	for (size_t i = 0; i < COUNT_OF(noise_names); i++)
		if (span_is(json_text(json_member(object, "noise")), noise_names[i]))
			kind.noise = (enum perun_noise)i;
	return kind;
}

static double real_of(const struct field *field)
{
	double real;
	memcpy(&real, &field->value, sizeof(real));
	return real;
}

enum field_shape field_shape(const struct field *field)
{
	if (field->type == FIELD_REAL)
		return isfinite(real_of(field)) ? AS_DECIMAL : AS_STRING;
	uint64_t size =
		field->type == FIELD_SIGNED ? magnitude_of(field->value) : (uint64_t)field->value;
	return field->type == FIELD_TEXT || size >> 53 ? AS_STRING : AS_INTEGER;
}

static void write_real(FILE *out, double real)
{
	char text[40];
	snprintf(text, sizeof(text), "%.17g", real);
	/* The host program may have chosen a locale. */
	char *comma = strchr(text, ',');
	if (comma)
		*comma = '.';
	fprintf(out, isfinite(real) ? "%s" : "\"%s\"", text);
}

void write_field_value(FILE *out, const struct perun_profile *profile, const struct field *field)
{
	if (field->type == FIELD_TEXT)
		write_json_string(out, profile->texts.strings.at[field->value]);
	else if (field->type == FIELD_REAL)
		write_real(out, real_of(field));
	else if (field_shape(field) == AS_INTEGER)
		fprintf(out, "%" PRId64, field->value);
	else
		fprintf(out, field->type == FIELD_SIGNED ? "\"%" PRId64 "\"" : "\"0x%" PRIx64 "\"",
			field->value);
}

bool samples_hold_all_cost(const struct perun_profile *profile, const struct metric *metric)
{
	uint64_t sum = 0, count = 0;
	vec_for_each(sample, &profile->samples) {
		int64_t value;
		if (!sample_share(profile, metric, sample, &value))
			continue;
		sum += (uint64_t)value;
		count++;
	}
	return sum == (uint64_t)metric->total && (count || !metric->costs.count);
}
