/* From threads to the labels of pprof's samples; collect/pprof_read_labels.c goes the other way. */
#include "formats/pprof_writer.h"

static struct perun_error *add_label(struct pprof_writer *writer,
				     struct pprof_thread_labels *labels, struct span key,
				     struct span text, int64_t number)
{
	Pprof__Label label = PPROF__LABEL__INIT;
	label.number = number;
	TRY(pprof_text(writer, key, &label.key_text));
	TRY(pprof_text(writer, text, &label.value_text));
	return vec_push(&labels->all, label);
}

/* Take "key=value" off @task. False if it does not start with one that would read back so. */
static bool take_pair(struct span *task, struct span *key, struct span *value)
{
	const char *end = memmem(task->at, task->length, PPROF_LABEL_SEPARATOR,
				 strlen(PPROF_LABEL_SEPARATOR));
	struct span pair = span_between(task->at, end ? end : span_end(*task));
	const char *equals = memchr(pair.at, '=', pair.length);
	if (!equals || equals == pair.at || equals + 1 == span_end(pair))
		return false;
	struct span previous = *key;
	*key = span_between(pair.at, equals);
	*value = span_between(equals + 1, span_end(pair));
	*task = span_from(*task, pair.length);
	int order = memcmp(previous.at, key->at, MIN(previous.length, key->length));
	return (order ? order < 0 : previous.length <= key->length) &&
	       pprof_role_of(*key) == ROLE_OTHER &&
	       (!span_drop_prefix(task, PPROF_LABEL_SEPARATOR) || task->length);
}

/* A task that was made of labels becomes those again. */
static struct perun_error *label_task(struct pprof_writer *writer,
				      struct pprof_thread_labels *labels, struct span task)
{
	size_t before = labels->all.count;
	for (struct span rest = task, key = span_of(""), value; rest.length;) {
		if (!take_pair(&rest, &key, &value)) {
			labels->all.count = before;
			return add_label(writer, labels, span_of(pprof_key_of(ROLE_TASK)), task, 0);
		}
		/* The size of an object, which pprof draws in its graphs. */
		uint64_t size = 0;
		if (span_is(key, "bytes") && value.at[0] != '0' && span_to_decimal(value, &size) &&
		    size <= INT64_MAX)
			TRY(add_label(writer, labels, key, span_of(""), (int64_t)size));
		else
			TRY(add_label(writer, labels, key, value, 0));
	}
	return NULL;
}

static struct perun_error *label_role(struct pprof_writer *writer,
				      struct pprof_thread_labels *labels, enum pprof_role role,
				      const char *name, int32_t id)
{
	/* pprof drops a number that is 0, so that id is written as text. */
	return *name || id >= 0 ? add_label(writer, labels, span_of(pprof_key_of(role)),
					    span_of(id ? name : "0"), MAX(id, 0))
				: NULL;
}

struct perun_error *pprof_label_threads(struct pprof_writer *writer,
					struct pprof_thread_labels *ret)
{
	vec_for_each(thread, &writer->profile->threads) {
		TRY(vec_push(&ret->first, ret->all.count));
		TRY(label_role(writer, ret, ROLE_PID, "", thread->pid));
		TRY(label_role(writer, ret, ROLE_TID, "", thread->tid));
		TRY(label_role(writer, ret, ROLE_PROCESS, thread->process, -1));
		TRY(label_role(writer, ret, ROLE_THREAD, thread->name, -1));
		TRY(label_task(writer, ret, span_of(thread->task)));
	}
	return vec_push(&ret->first, ret->all.count);
}
