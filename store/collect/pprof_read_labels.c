/* From the labels of a pprof sample to its thread, task, time and CPU. */
#include "collect/pprof_reader.h"

/* The format reserves none of these. They are what profilers use; ours comes first. */
static const char *const keys[PPROF_ROLES][6] = {
	[ROLE_PID] = { "pid", "process_id", "process id", "process.pid" },
	[ROLE_TID] = { "tid", "thread_id", "thread id", "thread.id" },
	[ROLE_PROCESS] = { "process", "process_name", "comm" },
	[ROLE_THREAD] = { "thread", "thread_name", "thread name", "thread.name", "thread_comm" },
	[ROLE_TASK] = { "task" },
	[ROLE_TIME] = { "timestamp" },
	[ROLE_TIME_NS] = { "timestamp_ns", "end_timestamp_ns" },
	[ROLE_CPU] = { "cpu" },
};

enum pprof_role pprof_role_of(struct span key)
{
	for (int role = 0; role < PPROF_ROLES; role++)
		for (const char *const *known = keys[role]; *known; known++)
			if (span_is(key, *known))
				return (enum pprof_role)role;
	return ROLE_OTHER;
}

const char *pprof_key_of(enum pprof_role role)
{
	return keys[role][0];
}

static struct perun_error *read_text(struct pprof_reader *reader, uint64_t index, struct span *ret)
{
	TRY(pprof_string(reader, index, ret));
	if (UNLIKELY(ret->length > PPROF_MAX_LABEL_BYTES)) {
		ret->length = PPROF_MAX_LABEL_BYTES;
		reader->cut_labels++;
	}
	return NULL;
}

static bool to_id(const struct pprof_label *label, int32_t largest, int32_t *ret)
{
	uint64_t id = (uint64_t)label->number;
	if ((!label->is_number && !span_to_decimal(label->text, &id)) || id > (uint64_t)largest)
		return false;
	*ret = (int32_t)id;
	return true;
}

static bool to_time(const struct pprof_label *label, enum pprof_role role, int64_t *ret)
{
	static const char *const units[][2] = { { "nanoseconds", "ns" },
						{ "microseconds", "us" },
						{ "milliseconds", "ms" },
						{ "seconds", "s" } };
	struct span unit = role == ROLE_TIME_NS ? span_of("ns") : label->unit;
	for (int i = 0; label->is_number && i < (int)COUNT_OF(units); i++)
		if (span_is(unit, units[i][0]) || span_is(unit, units[i][1]))
			return !__builtin_mul_overflow(label->number, power_of_ten(3 * i), ret);
	return false;
}

/** What the labels of a sample have said so far. */
struct context {
	int32_t pid, tid, cpu;
	struct span process, thread;
	int64_t time;
	bool timed;
};

static bool to_name(const struct pprof_label *label, struct span *ret)
{
	if (label->is_number || ret->length)
		return false;
	*ret = label->text;
	return true;
}

/* False if the label does not fit its role, or another has taken that. */
static bool take_role(struct context *context, const struct pprof_label *label,
		      enum pprof_role role)
{
	switch (role) {
	case ROLE_PID:
		return context->pid < 0 && to_id(label, INT32_MAX, &context->pid);
	case ROLE_PROCESS:
		return to_name(label, &context->process);
	case ROLE_THREAD:
		if (!label->is_number)
			return to_name(label, &context->thread);
		/* fall through */
	case ROLE_TID:
		return context->tid < 0 && to_id(label, INT32_MAX, &context->tid);
	case ROLE_TIME:
	case ROLE_TIME_NS:
		return !context->timed && (context->timed = to_time(label, role, &context->time));
	case ROLE_CPU:
		/* Only a timed sample has a place for it. */
		return context->timed && context->cpu < 0 && to_id(label, INT16_MAX, &context->cpu);
	default:
		return false;
	}
}

static int compare_labels(const void *one, const void *other)
{
	const struct pprof_label *a = one, *b = other;
	int order = memcmp(a->key.at, b->key.at, MIN(a->key.length, b->key.length));
	if (!order)
		order = COMPARE(a->key.length, b->key.length);
	return order ? order : COMPARE(a->position, b->position);
}

static struct perun_error *append(byte_vec *text, const char *prefix, struct span more)
{
	TRY(vec_append(text, prefix, strlen(prefix)));
	return vec_append(text, more.at, more.length);
}

/* Go writes labels in the order of a hash map, so they are sorted. */
static struct perun_error *describe_task(struct pprof_reader *reader)
{
	byte_vec *text = &reader->text;
	vec_sort(&reader->labels, compare_labels);
	vec_for_each(label, &reader->labels) {
		if (text->count > PPROF_MAX_LABEL_BYTES) {
			reader->cut_labels++;
			continue;
		}
		if (reader->labels.count > 1 || !span_is(label->key, pprof_key_of(ROLE_TASK))) {
			TRY(append(text, text->count ? PPROF_LABEL_SEPARATOR : "", label->key));
			TRY(vec_push(text, '='));
		}
		struct number_text number = quotient_format(label->number, 1);
		TRY(append(text, "", label->is_number ? span_of(number.text) : label->text));
		if (label->is_number && label->unit.length && !span_equal(label->unit, label->key))
			TRY(append(text, " ", label->unit));
	}
	return NULL;
}

static struct perun_error *find_thread(struct pprof_reader *reader, const struct context *context,
				       uint32_t *ret)
{
	byte_vec *text = &reader->text;
	text->count = 0;
	TRY(describe_task(reader));
	TRY(vec_push(text, '\0'));
	size_t process = text->count;
	TRY(append(text, "", context->process));
	TRY(vec_push(text, '\0'));
	size_t name = text->count;
	TRY(append(text, "", context->thread));
	TRY(vec_push(text, '\0'));
	return builder_thread(reader->builder,
			      &(struct thread){ context->pid, context->tid, text->at + process,
						text->at + name, text->at, 0 },
			      ret);
}

static struct perun_error *read_label(struct pprof_reader *reader, const Pprof__Label *from,
				      struct pprof_label *label, enum pprof_role *role)
{
	*label = (struct pprof_label){ .number = from->number, .is_number = !from->value_text };
	TRY(read_text(reader, from->key_text, &label->key));
	TRY(read_text(reader, from->value_text, &label->text));
	TRY(read_text(reader, from->unit_text, &label->unit));
	uint8_t *known = &reader->roles.at[from->key_text];
	if (!*known)
		*known = (uint8_t)(pprof_role_of(label->key) + 1);
	*role = (enum pprof_role)(*known - 1);
	return NULL;
}

struct perun_error *pprof_read_labels(struct pprof_reader *reader, const Pprof__Sample *from,
				      struct sample *sample, bool *timed)
{
	struct context context = { -1, -1, -1, span_of(""), span_of(""), 0, false };
	size_t cpu_at = SIZE_MAX;
	reader->labels.count = 0;
	for (size_t i = 0; i < from->n_labels; i++) {
		struct pprof_label label;
		enum pprof_role role;
		TRY(read_label(reader, from->labels[i], &label, &role));
		label.position = i;
		if (take_role(&context, &label, role))
			continue;
		cpu_at = role == ROLE_CPU ? reader->labels.count : cpu_at;
		TRY(vec_push(&reader->labels, label));
	}
	/* The CPU may have come before the time. */
	if (cpu_at != SIZE_MAX && take_role(&context, &reader->labels.at[cpu_at], ROLE_CPU))
		reader->labels.at[cpu_at] = reader->labels.at[--reader->labels.count];
	sample->time = context.time;
	sample->cpu = (int16_t)context.cpu;
	sample->thread = PERUN_NO_THREAD;
	*timed = context.timed;
	return from->n_labels ? find_thread(reader, &context, &sample->thread) : NULL;
}
