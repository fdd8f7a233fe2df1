/* A function here may leave out trailing parameters that it has no use for. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/span.h"
#include "contrib/itt/api/calls.h"
#include "contrib/itt/collector/collector.h"

enum {
	/* Values of api_module.build. */
	LAST_BUILD_WITH_SHORT_ENTRIES = 20101001,
	FIRST_BUILD_THAT_ENABLES_DOMAINS = 20151119
};

static const struct api_id no_id;
static struct api_clock *clocks;

static struct api_id thread_id(uint64_t which)
{
	return (struct api_id){ { (uintptr_t)&own_stream, which, UINT64_MAX } };
}

static uint64_t get_timestamp(void)
{
	return log_head->start + log_time();
}

static void read_clock(struct api_clock *clock)
{
	clock->read(&clock->reading, clock->data);
	clock->read_at = log_time();
}

static struct api_clock *clock_domain_create(api_clock_function *read, void *data)
{
	struct api_clock *clock = read ? keep(sizeof(*clock)) : NULL;
	if (!clock)
		return NULL;
	clock->read = read;
	clock->data = data;
	read_clock(clock);
	while (!__atomic_compare_exchange_n(&clocks, &clock->next, clock, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
	return clock;
}

static void clock_domain_reset(void)
{
	for (struct api_clock *clock = __atomic_load_n(&clocks, __ATOMIC_ACQUIRE); clock;
	     clock = clock->next)
		read_clock(clock);
}

/* Without a clock, the ticks are those of get_timestamp(). */
static uint64_t time_of(const struct api_clock *clock, uint64_t ticks)
{
	if (ticks == UINT64_MAX || (clock && !clock->reading.frequency))
		return log_time();
	__int128 time = !clock ? (__int128)ticks - log_head->start
			       : clock->read_at + ((__int128)ticks - clock->reading.ticks) *
							  1000000000 / clock->reading.frequency;
	return (uint64_t)MIN(MAX(time, 0), (INT64_C(1) << 56) - 1);
}

static void pause_scoped(int scope)
{
	if (scope & API_COLLECTION_HOST)
		pause_collection();
}

static void resume_scoped(int scope)
{
	if (scope & API_COLLECTION_HOST)
		resume_collection();
}

static void thread_set_name(const char *name)
{
	if (name)
		put_record(ITT_THREAD_NAME, log_time(),
			   &(struct itt_label){ put_text(name, SIZE_MAX) });
}

static int thr_name_set(const char *name, int length)
{
	struct name *whole = intern(name, length > 0 ? (size_t)length : SIZE_MAX);
	thread_set_name(whole ? whole->text : NULL);
	return 0;
}

/* dladdr() searches a symbol table, so its answers are kept under the address. */
static struct api_string *name_of_function(void *function)
{
	KEEP_ERRNO;
	char address[32];
	snprintf(address, sizeof(address), "%p", function);
	struct api_string *key = string_handle_create(address);
	struct api_string *name =
		key ? __atomic_load_n(&key->spare_pointer, __ATOMIC_ACQUIRE) : NULL;
	if (name || !key)
		return name;
	Dl_info place;
	char text[256];
	if (!dladdr(function, &place))
		return key;
	snprintf(text, sizeof(text), "%s+%#tx", basename(place.dli_fname),
		 (char *)function - (char *)place.dli_fbase);
	name = string_handle_create(place.dli_saddr == function ? place.dli_sname : text);
	__atomic_store_n(&key->spare_pointer, name, __ATOMIC_RELEASE);
	return name;
}

static void task_begin_fn(struct api_domain *domain, struct api_id id, struct api_id parent,
			  void *function)
{
	task_begin(domain, id, parent, name_of_function(function));
}

static void task_begin_ex(struct api_domain *domain, struct api_clock *clock, uint64_t ticks,
			  struct api_id id, struct api_id parent, struct api_string *name)
{
	(void)id, (void)parent;
	put_interval(ITT_OPEN, time_of(clock, ticks), ITT_TIMED_TASK, label_of(domain, name),
		     thread_id(0));
}

static void task_begin_fn_ex(struct api_domain *domain, struct api_clock *clock, uint64_t ticks,
			     struct api_id id, struct api_id parent, void *function)
{
	task_begin_ex(domain, clock, ticks, id, parent, name_of_function(function));
}

static void task_end_ex(struct api_domain *domain, struct api_clock *clock, uint64_t ticks)
{
	put_interval(ITT_CLOSE, time_of(clock, ticks), ITT_TIMED_TASK, label_of(domain, NULL),
		     thread_id(0));
}

static void task_begin_overlapped_ex(struct api_domain *domain, struct api_clock *clock,
				     uint64_t ticks, struct api_id id, struct api_id parent,
				     struct api_string *name)
{
	(void)parent;
	put_interval(ITT_OPEN, time_of(clock, ticks), ITT_OVERLAPPED_TASK, label_of(domain, name),
		     id);
}

static void task_end_overlapped_ex(struct api_domain *domain, struct api_clock *clock,
				   uint64_t ticks, struct api_id id)
{
	put_interval(ITT_CLOSE, time_of(clock, ticks), ITT_OVERLAPPED_TASK, label_of(domain, NULL),
		     id);
}

static void task_begin_overlapped(struct api_domain *domain, struct api_id id, struct api_id parent,
				  struct api_string *name)
{
	task_begin_overlapped_ex(domain, NULL, UINT64_MAX, id, parent, name);
}

static void task_end_overlapped(struct api_domain *domain, struct api_id id)
{
	task_end_overlapped_ex(domain, NULL, UINT64_MAX, id);
}

static void region_begin(struct api_domain *domain, struct api_id id, struct api_id parent,
			 struct api_string *name)
{
	(void)parent;
	put_interval(ITT_OPEN, log_time(), ITT_REGION, label_of(domain, name), id);
}

static void region_end(struct api_domain *domain, struct api_id id)
{
	put_interval(ITT_CLOSE, log_time(), ITT_REGION, label_of(domain, NULL), id);
}

static void frame_begin_v3(struct api_domain *domain, const struct api_id *id)
{
	put_interval(ITT_OPEN, log_time(), ITT_FRAME, label_of(domain, NULL), id ? *id : no_id);
}

static void frame_end_v3(struct api_domain *domain, const struct api_id *id)
{
	put_interval(ITT_CLOSE, log_time(), ITT_FRAME, label_of(domain, NULL), id ? *id : no_id);
}

static void frame_begin(struct api_domain *domain)
{
	frame_begin_v3(domain, NULL);
}

static void frame_end(struct api_domain *domain)
{
	frame_end_v3(domain, NULL);
}

static void frame_submit_v3(struct api_domain *domain, const struct api_id *id, uint64_t begin,
			    uint64_t end)
{
	(void)id;
	begin = time_of(NULL, begin);
	end = time_of(NULL, end);
	if (current_pause() && begin >= __atomic_load_n(&log_head->switched_at, __ATOMIC_RELAXED))
		return;
	put_interval(ITT_OPEN, begin, ITT_FRAME, label_of(domain, NULL), thread_id(begin));
	put_interval(ITT_CLOSE, MAX(begin, end), ITT_FRAME, label_of(domain, NULL),
		     thread_id(begin));
}

static int event_create(const char *name, int length)
{
	struct name *whole = intern(name, length > 0 ? (size_t)length : SIZE_MAX);
	return whole ? (int)label_of(NULL, &whole->string).name : 0;
}

static int event_start(int event)
{
	put_interval(ITT_OPEN, log_time(), ITT_EVENT, (struct itt_label){ (uint32_t)event },
		     thread_id((uint32_t)event));
	return 0;
}

static int event_end(int event)
{
	put_interval(ITT_CLOSE, log_time(), ITT_EVENT, (struct itt_label){ 0 },
		     thread_id((uint32_t)event));
	return 0;
}

static int mark_create(const char *name)
{
	return event_create(name, 0);
}

static int mark(int type, const char *parameter)
{
	struct itt_label label = { (uint32_t)type };
	if (parameter)
		put_string(false, label, parameter, 0);
	else
		put_marker(log_time(), label);
	return 0;
}

static void marker_ex(struct api_domain *domain, struct api_clock *clock, uint64_t ticks,
		      struct api_id id, struct api_string *name)
{
	(void)id;
	put_marker(time_of(clock, ticks), label_of(domain, name));
}

static void marker(struct api_domain *domain, struct api_id id, struct api_string *name)
{
	marker_ex(domain, NULL, UINT64_MAX, id, name);
}

static struct api_counter *counter_create(const char *name, const char *domain)
{
	return counter_create_typed(name, domain, API_U64);
}

static struct api_counter *counter_create_v3(const struct api_domain *domain, const char *name,
					     int type)
{
	return counter_create_typed(name, domain ? domain->name : NULL, type);
}

static void counter_inc(struct api_counter *counter)
{
	counter_add(counter, 1);
}

static void counter_dec(struct api_counter *counter)
{
	counter_add(counter, UINT64_MAX);
}

static void counter_dec_delta(struct api_counter *counter, uint64_t change)
{
	counter_add(counter, -change);
}

static void counter_inc_delta_v3(const struct api_domain *domain, const struct api_string *name,
				 uint64_t change)
{
	counter_add(counter_create_v3(domain, name ? name->text : NULL, API_U64), change);
}

static void counter_dec_delta_v3(const struct api_domain *domain, const struct api_string *name,
				 uint64_t change)
{
	counter_inc_delta_v3(domain, name, -change);
}

static void counter_inc_v3(const struct api_domain *domain, const struct api_string *name)
{
	counter_inc_delta_v3(domain, name, 1);
}

static void counter_dec_v3(const struct api_domain *domain, const struct api_string *name)
{
	counter_dec_delta_v3(domain, name, 1);
}

static void counter_set_value(struct api_counter *counter, const void *value)
{
	counter_set(counter, log_time(), value);
}

static void counter_set_value_ex(struct api_counter *counter, struct api_clock *clock,
				 uint64_t ticks, const void *value)
{
	counter_set(counter, time_of(clock, ticks), value);
}

static bool is_current_task(struct api_id id)
{
	const struct stream *stream = &own_stream;
	return !memcmp(&id, &no_id, sizeof(id)) || (stream->task_id_depth == stream->depth &&
						    !memcmp(&id, &stream->task_id, sizeof(id)));
}

static void metadata_add(struct api_domain *domain, struct api_id id, struct api_string *key,
			 int type, size_t count, const void *data)
{
	put_numbers(is_current_task(id), label_of(domain, key), type, count, data);
}

static void metadata_str_add(struct api_domain *domain, struct api_id id, struct api_string *key,
			     const char *text, size_t length)
{
	put_string(is_current_task(id), label_of(domain, key), text, length);
}

static void metadata_add_with_scope(struct api_domain *domain, int scope, struct api_string *key,
				    int type, size_t count, const void *data)
{
	put_numbers(scope == API_SCOPE_TASK, label_of(domain, key), type, count, data);
}

static void metadata_str_add_with_scope(struct api_domain *domain, int scope,
					struct api_string *key, const char *text, size_t length)
{
	put_string(scope == API_SCOPE_TASK, label_of(domain, key), text, length);
}

static void put_formatted(bool is_of_task, struct api_domain *domain,
			  const struct api_string *format, va_list arguments)
{
	KEEP_ERRNO;
	char text[1024];
	if (format && format->text && vsnprintf(text, sizeof(text), format->text, arguments) >= 0)
		put_string(is_of_task, label_of(domain, string_handle_create("metadata")), text, 0);
}

static void formatted_metadata_add(struct api_domain *domain, const struct api_string *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	put_formatted(true, domain, format, arguments);
	va_end(arguments);
}

static void formatted_metadata_add_overlapped(struct api_domain *domain, struct api_id id,
					      const struct api_string *format, ...)
{
	(void)id;
	va_list arguments;
	va_start(arguments, format);
	put_formatted(false, domain, format, arguments);
	va_end(arguments);
}

static const char *api_version(void)
{
	return "Perun " PERUN_VERSION;
}

/* clang-format off */
#define ENTRY(function) { #function, function }
static const struct {
	const char *name;
	void *function;
} entries[] = {
	{ "pause", pause_collection }, { "resume", resume_collection }, { "detach", detach_collection },
	ENTRY(pause_scoped), ENTRY(resume_scoped), ENTRY(api_version),
	ENTRY(domain_create), ENTRY(string_handle_create), ENTRY(thread_set_name), ENTRY(thr_name_set),
	ENTRY(get_timestamp), ENTRY(clock_domain_create), ENTRY(clock_domain_reset),
	ENTRY(task_begin), ENTRY(task_begin_fn), ENTRY(task_end),
	ENTRY(task_begin_ex), ENTRY(task_begin_fn_ex), ENTRY(task_end_ex),
	ENTRY(task_begin_overlapped), ENTRY(task_end_overlapped),
	ENTRY(task_begin_overlapped_ex), ENTRY(task_end_overlapped_ex),
	ENTRY(region_begin), ENTRY(region_end),
	ENTRY(frame_begin_v3), ENTRY(frame_end_v3), ENTRY(frame_submit_v3),
	{ "frame_create", domain_create }, ENTRY(frame_begin), ENTRY(frame_end),
	ENTRY(event_create), ENTRY(event_start), ENTRY(event_end), ENTRY(marker), ENTRY(marker_ex),
	ENTRY(mark_create), ENTRY(mark), { "mark_global", mark },
	ENTRY(counter_create), ENTRY(counter_create_typed), ENTRY(counter_create_v3),
	ENTRY(counter_inc), ENTRY(counter_dec), ENTRY(counter_inc_v3), ENTRY(counter_dec_v3),
	{ "counter_inc_delta", counter_add }, ENTRY(counter_dec_delta),
	ENTRY(counter_inc_delta_v3), ENTRY(counter_dec_delta_v3),
	ENTRY(counter_set_value), ENTRY(counter_set_value_ex),
	{ "counter_set_value_v3", counter_set_value },
	ENTRY(metadata_add), ENTRY(metadata_str_add),
	ENTRY(metadata_add_with_scope), ENTRY(metadata_str_add_with_scope),
	ENTRY(formatted_metadata_add), ENTRY(formatted_metadata_add_overlapped),
};

/* How the names begin of hints for tools that check threads and memory, or model a program. */
static const char *const ignored[] = {
	"sync_", "fsync_", "notify_sync_", "suppress_", "model_", "heap_", "memory_", "stack_call",
	"id_", "relation_", "task_group", "module_", "thread_ignore", "thr_ignore", "thr_mode_",
	"obj_mode_", "state_", "enable_attach", "counter_destroy", "bind_context_", "pt_region_",
	"mark_off", "mark_global_off",
};
/* clang-format on */

static uintptr_t unknown_entry(void)
{
	COUNT_LOSS(unknown_calls);
	return 0;
}

/* Without a fallback, the stub's macros give 0 for an empty slot; so does unknown_entry(). */
static void *function_for(const struct api_entry *entry)
{
	struct span name = span_of(entry->name);
	span_drop_prefix(&name, "__itt_");
	for (size_t i = 0; i < COUNT_OF(entries); i++)
		if (span_is(name, entries[i].name))
			return entries[i].function;
	for (size_t i = 0; i < COUNT_OF(ignored); i++)
		if (span_starts(name, ignored[i]))
			return entry->fallback;
	return entry->fallback ? entry->fallback : (void *)unknown_entry;
}

EXPORT void start_module(struct api_module *module) __asm__("__itt_api_init");

/* Each module that has a stub calls this once, and we have to write all of its slots. */
void start_module(struct api_module *module)
{
	if (module->build <= LAST_BUILD_WITH_SHORT_ENTRIES) {
		if (log_head)
			COUNT_LOSS(unknown_calls);
		return;
	}
	for (const struct api_entry *entry = module->entries; entry->name; entry++)
		*entry->slot = log_head ? function_for(entry) : entry->fallback;
	if (module->build < FIRST_BUILD_THAT_ENABLES_DOMAINS)
		for (struct api_domain *domain = module->domains; domain; domain = domain->next)
			domain->is_enabled = 1;
}

static void plain_task_begin(const char *name)
{
	task_begin(NULL, no_id, no_id, string_handle_create(name));
}

static void plain_marker(const char *name)
{
	marker(NULL, no_id, string_handle_create(name));
}

static void plain_counter(const char *name, double value)
{
	counter_set_value(counter_create_typed(name, NULL, API_DOUBLE), &value);
}

EXPORT const struct itt_calls *perun_itt_calls(void);

const struct itt_calls *perun_itt_calls(void)
{
	static const struct itt_calls calls = {
		.resume = resume_collection,
		.pause = pause_collection,
		.task_begin = plain_task_begin,
		.task_end = task_end,
		.marker = plain_marker,
		.counter = plain_counter,
		.thread_name = thread_set_name,
	};
	return log_head ? &calls : NULL;
}
