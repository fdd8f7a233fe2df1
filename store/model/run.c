#include "model/run.h"

#include "base/files.h"

const char *const run_fact_names[RUN_FACTS] = {
	[RUN_SOURCE] = "source",   [RUN_COMMAND] = "command", [RUN_PROGRAM] = "program",
	[RUN_MACHINE] = "machine", [RUN_CPU] = "cpu",	      [RUN_ARCHITECTURE] = "architecture",
	[RUN_KERNEL] = "kernel",   [RUN_COMMIT] = "commit",
};

void run_init(struct run *run)
{
	*run = (struct run){ .name = "", .exit_status = NO_EXIT_STATUS };
	for (int fact = 0; fact < RUN_FACTS; fact++)
		run->facts[fact] = "";
}

void run_release(struct run *run)
{
	vec_release(&run->labels);
	vec_release(&run->objects);
	vec_release(&run->losses);
}

const char *run_label(const struct run *run, const char *key)
{
	vec_for_each(label, &run->labels)
		if (!strcmp(label->key, key))
			return label->value;
	return NULL;
}

const char *run_clock(const struct run *run)
{
	const char *unit = run_label(run, TIME_UNIT_LABEL);
	return !unit || !strcmp(unit, "ms") ? "ns" : strcmp(unit, "B") ? "instructions" : "bytes";
}

struct perun_error *run_set_label(struct run *run, struct string_pool *pool, struct span key,
				  struct span value)
{
	struct label label;
	TRY(string_keep(pool, key, &label.key));
	TRY(string_keep(pool, value, &label.value));
	vec_for_each(old, &run->labels) {
		if (old->key == label.key) {
			*old = label;
			return NULL;
		}
	}
	return vec_push(&run->labels, label);
}

struct perun_error *run_add_object(struct run *run, struct string_pool *pool, const char *path,
				   const char *build_id)
{
	struct object object;
	TRY(string_keep(pool, span_of(path), &object.path));
	TRY(string_keep(pool, span_of(build_id), &object.build_id));
	return vec_push(&run->objects, object);
}

struct perun_error *run_add_loss(struct run *run, struct string_pool *pool, const char *kind,
				 int64_t count, const char *format, ...)
{
	struct loss loss = { .count = count };
	TRY(string_keep(pool, span_of(kind), &loss.kind));
	va_list arguments;
	va_start(arguments, format);
	struct perun_error *error = string_vformat(pool, &loss.message, format, arguments);
	va_end(arguments);
	return error ? error : vec_push(&run->losses, loss);
}

static struct perun_error *append_quoted(byte_vec *line, const char *word)
{
	if (span_consists_of(span_of(word), "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
					    "0123456789%+,-./:=@_"))
		return vec_append(line, word, strlen(word));
	TRY(vec_push(line, '\''));
	for (; *word; word++)
		TRY(*word == '\'' ? vec_append(line, "'\\''", 4) : vec_push(line, *word));
	return vec_push(line, '\'');
}

struct perun_error *run_set_command(struct run *run, struct string_pool *pool,
				    const char *const *words, size_t count)
{
	SCOPED_VEC byte_vec line = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (i)
			TRY(vec_push(&line, ' '));
		TRY(append_quoted(&line, words[i]));
	}
	TRY(vec_push(&line, '\0'));
	return string_keep(pool, span_of(line.at), &run->facts[RUN_COMMAND]);
}

struct perun_error *run_copy(struct run *copy, struct string_pool *pool, const struct run *run)
{
	*copy = *run;
	memset(&copy->labels, 0, sizeof(copy->labels));
	memset(&copy->objects, 0, sizeof(copy->objects));
	memset(&copy->losses, 0, sizeof(copy->losses));
	TRY(string_keep(pool, span_of(run->name), &copy->name));
	for (int fact = 0; fact < RUN_FACTS; fact++)
		TRY(string_keep(pool, span_of(run->facts[fact]), &copy->facts[fact]));
	vec_for_each(label, &run->labels)
		TRY(run_set_label(copy, pool, span_of(label->key), span_of(label->value)));
	vec_for_each(object, &run->objects)
		TRY(run_add_object(copy, pool, object->path, object->build_id));
	vec_for_each(loss, &run->losses)
		TRY(run_add_loss(copy, pool, loss->kind, loss->count, "%s", loss->message));
	return NULL;
}

struct span run_rebuilt_object(const struct run *a, const struct run *b)
{
	vec_for_each(old, &a->objects) {
		struct span name = span_basename(span_of(old->path));
		bool namesake = false, same = !*old->build_id;
		vec_for_each(new, &b->objects) {
			if (same)
				break;
			same = !strcmp(old->build_id, new->build_id);
			namesake |= *new->build_id &&span_equal(name,
								span_basename(span_of(new->path)));
		}
		if (namesake && !same)
			return name;
	}
	return span_of("");
}
