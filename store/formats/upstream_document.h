/*
 * A .perf file between its two passes. Columns come before the fields that say what they are, and
 * units last of all, so the first pass only boils the JSON down: stacks go into the tree, and the
 * fields that matter into a few bytes each. The second pass turns resources into costs.
 */
#pragma once

#include "base/files.h"
#include "base/json_input.h"
#include "formats/upstream_stats.h"
#include "model/builder.h"

enum resource_field {
	/* Numbers */
	RESOURCE_AMOUNT,
	RESOURCE_EXCLUSIVE,
	RESOURCE_TIMESTAMP,
	RESOURCE_ADDRESS,
	RESOURCE_ORDER,
	RESOURCE_SNAPSHOT,
	RESOURCE_PID,
	RESOURCE_TID,
	RESOURCE_CALLS,
	RESOURCE_SELF_MS,
	RESOURCE_TOTAL_MS,
	RESOURCE_SIZE,
	RESOURCE_METRIC_VALUE,
	/* The rest */
	RESOURCE_UID,
	RESOURCE_TRACE,
	RESOURCE_TYPE,
	RESOURCE_SUBTYPE,
	RESOURCE_COMMAND,
	RESOURCE_LOCATION,
	RESOURCE_CLASS,
	RESOURCE_METRIC_UNIT,
	RESOURCE_METRIC_BETTER,
	RESOURCE_FIELDS,
};

enum value_kind {
	VALUE_ABSENT,
	VALUE_UNUSABLE,
	VALUE_TEXT,    /* the id of one of the document's texts */
	VALUE_FRAME,   /* a function, with its site in the upper half */
	VALUE_CALLERS, /* the node above the uid */
	VALUE_STACK,   /* a node, with its site in the upper half */
	VALUE_NUMBER,  /* plus the scale of a decimal */
};

/** One measurement. */
struct resource {
	int64_t values[RESOURCE_FIELDS];
	uint8_t kinds[RESOURCE_FIELDS];
	uint32_t row;
	bool is_in_full_column; /* one that has a value for each repeat, in their order */
};

/** Resources of the map form that have fields in common. */
struct resource_group {
	XXH128_hash_t key; /* may be as long as a stack, so only its hash is kept */
	size_t common;	   /* an offset in the document's values */
	uint32_t first_column, column_count, rows;
	bool has_common, has_columns;
};

struct resource_column {
	size_t first; /* likewise */
	enum resource_field field;
};

/** What a file says about itself. Facts and labels go straight into the builder's run. */
struct upstream_header {
	struct span cmd, args, workload, type, collector, engine;
	byte_vec postprocessors; /* each after a space */
	VEC(struct label) units;
	VEC(int) exit_codes;
	int64_t repeat;
	struct upstream_stats stats;
	uint64_t dropped_labels;
};

struct upstream_document {
	struct perun_builder *builder;
	struct string_pool texts;
	struct upstream_header header;

	byte_vec values;
	VEC(struct resource_group) groups;
	VEC(struct resource_column) columns;
	byte_vec listed; /* the resources of the list form */

	uint64_t unfolded_frames, models, uneven_values;
};

void upstream_document_release(struct upstream_document *document);

/* The first pass: upstream_parse.c, with upstream_header.c and upstream_resource.c */

struct perun_error *upstream_parse(struct input *input,
				   struct upstream_document *document) MUST_CHECK;

/** Take a member of the file, other than its resources. */
struct perun_error *upstream_describe(struct upstream_document *document, struct span key,
				      const struct json_value *value) MUST_CHECK;
bool upstream_is_description(struct span key);
struct perun_error *upstream_label(struct upstream_document *document, struct span key,
				   struct span value) MUST_CHECK;
/** When all is read: set the run's command, program and name. */
struct perun_error *upstream_name_run(struct upstream_document *document) MUST_CHECK;

/** RESOURCE_FIELDS for one that does not matter. */
enum resource_field resource_field_named(struct span key);
/** Append the fields of @object to @out. @snapshot is negative outside one. */
struct perun_error *resource_pack(struct upstream_document *document,
				  const struct json_value *object, int64_t snapshot,
				  byte_vec *out) MUST_CHECK;
/** Append an element of a column to the document's values. */
struct perun_error *resource_pack_value(struct upstream_document *document,
					enum resource_field field,
					const struct json_value *json) MUST_CHECK;

/* The second pass: upstream_costs.c */

typedef struct perun_error *resource_visitor(void *context, const struct resource *resource);
struct perun_error *each_resource(const struct upstream_document *document, resource_visitor *visit,
				  void *context) MUST_CHECK;

static inline bool resource_has(const struct resource *resource, enum resource_field field)
{
	return resource->kinds[field] != VALUE_ABSENT;
}

static inline bool resource_number(const struct resource *resource, enum resource_field field,
				   struct decimal *ret)
{
	*ret = (struct decimal){ resource->values[field], resource->kinds[field] - VALUE_NUMBER,
				 false };
	return ret->scale >= 0;
}

static inline int64_t resource_integer(const struct resource *resource, enum resource_field field,
				       int64_t otherwise)
{
	return resource->kinds[field] == VALUE_NUMBER ? resource->values[field] : otherwise;
}

static inline struct span resource_text(const struct upstream_document *document,
					const struct resource *resource, enum resource_field field)
{
	return resource->kinds[field] == VALUE_TEXT
		       ? document->texts.strings.at[resource->values[field]]
		       : span_of("");
}

/** Which runs the costs in the builder belong to: their threads say. */
struct upstream_repeats {
	size_t count;
	bool is_repeated[MAX_METRICS]; /* by metric; the others are the first run's alone */
};

/** Add the costs of all resources to the builder, and note the losses. */
struct perun_error *upstream_add_costs(struct upstream_document *document,
				       struct upstream_repeats *ret) MUST_CHECK;
