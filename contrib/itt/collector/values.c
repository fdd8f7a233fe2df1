#include <stdio.h>

#include "base/cursor.h"
#include "contrib/itt/collector/collector.h"

/** All handles of one name, domain and type share one of these. Each process has its own value. */
struct counter {
	struct api_counter handle;
	struct counter *next;
	struct name *name, *domain;
	uint64_t bits;
};

static enum itt_type logged_type(int type)
{
	if (type == API_FLOAT || type == API_DOUBLE)
		return ITT_REAL;
	return type == API_S64 || type == API_S32 || type == API_S16 ? ITT_SIGNED : ITT_UNSIGNED;
}

static uint64_t number_at(const char *data, int type, size_t index)
{
	float single;
	switch (type) {
	case API_U32:
		return load_u32(data + 4 * index);
	case API_S32:
		return (uint64_t)(int32_t)load_u32(data + 4 * index);
	case API_U16:
		return load_u16(data + 2 * index);
	case API_S16:
		return (uint64_t)(int16_t)load_u16(data + 2 * index);
	case API_FLOAT:
		memcpy(&single, data + 4 * index, sizeof(single));
		return load_u64(&(double){ single });
	default:
		return load_u64(data + 8 * index);
	}
}

static bool is_number(int type)
{
	if (type < API_U64 || type > API_DOUBLE)
		COUNT_LOSS(unknown_calls);
	return type >= API_U64 && type <= API_DOUBLE;
}

struct api_counter *counter_create_typed(const char *name, const char *domain, int type)
{
	struct name *own = intern(name, SIZE_MAX), *group = intern(domain, SIZE_MAX);
	type = type == API_UNKNOWN_TYPE ? API_U64 : type;
	if (!own || !is_number(type))
		return NULL;
	for (struct counter *first = __atomic_load_n(&own->counters, __ATOMIC_ACQUIRE);;) {
		for (struct counter *known = first; known; known = known->next)
			if (known->domain == group && known->handle.type == type)
				return &known->handle;
		struct counter *fresh = keep(sizeof(*fresh));
		if (!fresh)
			return NULL;
		*fresh = (struct counter){
			{ .type = type, .spare_pointer = fresh }, first, own, group
		};
		if (__atomic_compare_exchange_n(&own->counters, &first, fresh, false,
						__ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
			return &fresh->handle;
	}
}

static struct counter *counter_of(struct api_counter *handle)
{
	if (!handle)
		return NULL;
	struct counter *counter = __atomic_load_n(&handle->spare_pointer, __ATOMIC_ACQUIRE);
	if (counter)
		return counter;
	counter =
		(struct counter *)counter_create_typed(handle->name, handle->domain, handle->type);
	__atomic_store_n(&handle->spare_pointer, counter, __ATOMIC_RELEASE);
	return counter;
}

static void put_counter(struct counter *counter, uint64_t time, uint64_t bits)
{
	if (current_pause())
		return;
	struct itt_label label =
		label_of(counter->domain ? &counter->domain->domain : NULL, &counter->name->string);
	put_record(ITT_COUNTER, time,
		   &(struct itt_value){ label, logged_type(counter->handle.type), bits });
}

void counter_add(struct api_counter *handle, uint64_t change)
{
	struct counter *counter = counter_of(handle);
	if (counter && logged_type(counter->handle.type) == ITT_REAL)
		COUNT_LOSS(unknown_calls);
	else if (counter)
		put_counter(counter, log_time(),
			    __atomic_add_fetch(&counter->bits, change, __ATOMIC_RELAXED));
}

void counter_set(struct api_counter *handle, uint64_t time, const void *value)
{
	struct counter *counter = counter_of(handle);
	if (!counter || !value)
		return;
	uint64_t bits = number_at(value, counter->handle.type, 0);
	__atomic_store_n(&counter->bits, bits, __ATOMIC_RELAXED);
	put_counter(counter, time, bits);
}

static void put_metadata(bool is_of_task, struct itt_value value)
{
	put_record(is_of_task ? ITT_TASK_METADATA : ITT_METADATA, log_time(), &value);
}

void put_string(bool is_of_task, struct itt_label label, const char *text, size_t length)
{
	if (text && !current_pause())
		put_metadata(is_of_task,
			     (struct itt_value){ label, ITT_STRING,
						 put_text(text, length ? length : SIZE_MAX) });
}

static size_t format_number(char *text, size_t room, enum itt_type type, uint64_t bits)
{
	double real;
	memcpy(&real, &bits, sizeof(real));
	return (size_t)(type == ITT_REAL     ? snprintf(text, room, " %.17g", real)
			: type == ITT_SIGNED ? snprintf(text, room, " %" PRId64, (int64_t)bits)
					     : snprintf(text, room, " %" PRIu64, bits));
}

/* An array becomes one text. */
void put_numbers(bool is_of_task, struct itt_label label, int type, size_t count, const void *data)
{
	enum {
		LONGEST_NUMBER = 32
	};
	if (!data || !count || current_pause() || !is_number(type))
		return;
	if (count == 1) {
		put_metadata(is_of_task, (struct itt_value){ label, logged_type(type),
							     number_at(data, type, 0) });
		return;
	}
	KEEP_ERRNO;
	char text[1024];
	size_t length = 0, done = 0;
	for (; done < count && length + 2 * LONGEST_NUMBER < sizeof(text); done++)
		length += format_number(text + length, LONGEST_NUMBER, logged_type(type),
					number_at(data, type, done));
	snprintf(text + length, LONGEST_NUMBER, "%s", done < count ? " ..." : "");
	put_string(is_of_task, label, text + 1, 0);
}
