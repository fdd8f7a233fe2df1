/* Walks the JSON of a .perf file, holding no more of it than one resource. */
#include "formats/upstream_document.h"

enum {
	MAX_COLUMN_ROWS = INT32_MAX
};

/* What an array or object is to us. */
enum role {
	ROLE_OUTSIDE,
	ROLE_FILE,
	ROLE_GROUPS, /* "resources" of the map form */
	ROLE_GROUP,  /* the columns of one */
	ROLE_COLUMN,
	ROLE_MAP,  /* "resource_type_map" */
	ROLE_LIST, /* "resources" of the list form */
	ROLE_SNAPSHOTS,
	ROLE_SNAPSHOT,
	ROLE_GLOBALS,
	ROLE_GLOBAL,
	ROLE_MODELS,
	ROLE_IGNORED,
	ROLE_WHOLE, /* it is wanted in one piece */
};

struct walk {
	struct upstream_document *document;
	struct id_table group_index;
	enum role roles[MAX_JSON_DEPTH + 1];
	size_t depth;
	bool has_resources;

	uint32_t group;
	enum resource_field field;
	uint32_t rows, most_rows; /* of the current column, and of its group */

	int64_t snapshots;
	bool snapshot_has_resources;
};

static void walk_release(struct walk *walk)
{
	id_table_release(&walk->group_index);
}

void upstream_document_release(struct upstream_document *document)
{
	perun_builder_free(document->builder);
	string_pool_release(&document->texts);
	vec_release(&document->header.postprocessors);
	vec_release(&document->header.units);
	vec_release(&document->header.exit_codes);
	upstream_stats_release(&document->header.stats);
	vec_release(&document->values);
	vec_release(&document->groups);
	vec_release(&document->columns);
	vec_release(&document->listed);
}

static struct perun_error *expected(const char *what)
{
	return fail("expected %s; the file is damaged, or is not a profile of upstream Perun",
		    what);
}

static struct perun_error *find_group(struct walk *walk, struct span name)
{
	struct upstream_document *document = walk->document;
	XXH128_hash_t key = XXH3_128bits(name.at, name.length);
	walk->group = id_table_find(&walk->group_index, (uint32_t)key.low64, id,
				    XXH128_isEqual(document->groups.at[id].key, key));
	if (walk->group != NONE)
		return NULL;
	walk->group = (uint32_t)document->groups.count;
	TRY(vec_push(&document->groups, (struct resource_group){ .key = key }));
	return id_table_add(&walk->group_index, (uint32_t)key.low64, walk->group);
}

static struct perun_error *start_group(struct walk *walk, struct span name)
{
	TRY(find_group(walk, name));
	struct resource_group *group = &walk->document->groups.at[walk->group];
	group->has_columns = true;
	group->first_column = (uint32_t)walk->document->columns.count;
	group->column_count = walk->most_rows = 0;
	group->rows = UINT32_MAX;
	return NULL;
}

/* A group without columns is one resource, and one with uneven columns ends with the shortest. */
static void end_group(struct walk *walk)
{
	struct resource_group *group = &walk->document->groups.at[walk->group];
	if (group->rows == UINT32_MAX)
		group->rows = 1;
	else
		walk->document->uneven_values += walk->most_rows - group->rows;
}

static struct perun_error *start_column(struct walk *walk, struct span name)
{
	struct upstream_document *document = walk->document;
	walk->field = resource_field_named(name);
	walk->rows = 0;
	if (walk->field == RESOURCE_FIELDS)
		return NULL;
	document->groups.at[walk->group].column_count++;
	return vec_push(&document->columns,
			(struct resource_column){ document->values.count, walk->field });
}

static struct perun_error *add_to_column(struct walk *walk, const struct json_value *value)
{
	if (++walk->rows == MAX_COLUMN_ROWS)
		return fail("a column has more values than the limit of %d", MAX_COLUMN_ROWS);
	return walk->field == RESOURCE_FIELDS
		       ? NULL
		       : resource_pack_value(walk->document, walk->field, value);
}

static struct perun_error *add_common(struct walk *walk, struct span name,
				      const struct json_value *object)
{
	struct upstream_document *document = walk->document;
	TRY(find_group(walk, name));
	document->groups.at[walk->group].has_common = true;
	document->groups.at[walk->group].common = document->values.count;
	return resource_pack(document, object, -1, &document->values);
}

static enum role role_in_file(struct span key, bool is_array)
{
	if (span_is(key, "resources"))
		return is_array ? ROLE_LIST : ROLE_GROUPS;
	if (span_is(key, "resource_type_map"))
		return ROLE_MAP;
	if (span_is(key, "global"))
		return is_array ? ROLE_GLOBALS : ROLE_GLOBAL;
	if (span_is(key, "snapshots"))
		return ROLE_SNAPSHOTS;
	if (span_is(key, "models"))
		return ROLE_MODELS;
	return upstream_is_description(key) ? ROLE_WHOLE : ROLE_IGNORED;
}

static enum role role_in(enum role outer, struct span key, bool is_array)
{
	switch (outer) {
	case ROLE_OUTSIDE:
		return is_array ? ROLE_IGNORED : ROLE_FILE;
	case ROLE_FILE:
		return role_in_file(key, is_array);
	case ROLE_GROUPS:
		return is_array ? ROLE_WHOLE : ROLE_GROUP;
	case ROLE_GROUP:
		return is_array ? ROLE_COLUMN : ROLE_WHOLE;
	case ROLE_SNAPSHOTS:
		return is_array ? ROLE_WHOLE : ROLE_SNAPSHOT;
	case ROLE_GLOBALS:
		return is_array ? ROLE_WHOLE : ROLE_GLOBAL;
	case ROLE_SNAPSHOT:
	case ROLE_GLOBAL:
		if (span_is(key, "resources"))
			return is_array ? ROLE_LIST : ROLE_WHOLE;
		return span_is(key, "models") ? ROLE_MODELS : ROLE_IGNORED;
	case ROLE_MODELS:
	case ROLE_IGNORED:
		return ROLE_IGNORED;
	default:
		return ROLE_WHOLE;
	}
}

static struct perun_error *enter(void *context, struct span key, enum json_type type, bool *open)
{
	struct walk *walk = context;
	enum role outer = walk->roles[walk->depth], role = role_in(outer, key, type == JSON_ARRAY);
	*open = role != ROLE_WHOLE;
	if (!*open)
		return NULL;
	walk->roles[++walk->depth] = role;
	walk->document->models += outer == ROLE_MODELS;
	walk->has_resources |= role == ROLE_LIST || role == ROLE_GROUPS || role == ROLE_SNAPSHOTS;
	walk->snapshot_has_resources |= role == ROLE_LIST;
	if (role == ROLE_SNAPSHOT)
		walk->snapshot_has_resources = false;
	if (role == ROLE_GROUP)
		return start_group(walk, key);
	return role == ROLE_COLUMN ? start_column(walk, key) : NULL;
}

static struct perun_error *take(void *context, struct span key, const struct json_value *value)
{
	struct walk *walk = context;
	struct upstream_document *document = walk->document;
	switch (walk->roles[walk->depth]) {
	case ROLE_COLUMN:
		return add_to_column(walk, value);
	case ROLE_MAP:
		return value->type == JSON_OBJECT ? add_common(walk, key, value)
						  : expected("the fields of a group");
	case ROLE_LIST:
		if (value->type != JSON_OBJECT)
			return expected("a resource");
		return resource_pack(document, value,
				     walk->roles[walk->depth - 1] == ROLE_SNAPSHOT ? walk->snapshots
										   : -1,
				     &document->listed);
	case ROLE_FILE:
		return upstream_describe(document, key, value);
	case ROLE_GROUPS:
	case ROLE_GROUP:
		return expected("columns of values");
	case ROLE_SNAPSHOTS:
	case ROLE_GLOBALS:
		return expected("an object with 'resources'");
	case ROLE_SNAPSHOT:
	case ROLE_GLOBAL:
		return span_is(key, "resources") ? expected("a list of resources") : NULL;
	default:
		return NULL;
	}
}

static struct perun_error *leave(void *context)
{
	struct walk *walk = context;
	enum role role = walk->roles[walk->depth--];
	if (role == ROLE_COLUMN) {
		struct resource_group *group = &walk->document->groups.at[walk->group];
		group->rows = MIN(group->rows, walk->rows);
		walk->most_rows = MAX(walk->most_rows, walk->rows);
	}
	if (role == ROLE_GROUP)
		end_group(walk);
	walk->snapshots += role == ROLE_SNAPSHOT;
	return role == ROLE_SNAPSHOT && !walk->snapshot_has_resources
		       ? expected("'resources' in this snapshot")
		       : NULL;
}

struct perun_error *upstream_parse(struct input *input, struct upstream_document *document)
{
	SCOPED(walk) walk = { .document = document };
	TRY(json_visit(input, &(struct json_visitor){ enter, take, leave, &walk, true }));
	if (!walk.has_resources)
		return expected("'resources', 'global' or 'snapshots'");
	vec_for_each(group, &document->groups)
		if (!group->has_common)
			return expected("an entry of 'resource_type_map' for each of 'resources'");
	return NULL;
}
