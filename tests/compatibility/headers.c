/*
 * What programs may rely on in the installed headers. Lines are only ever added. This is C and C++,
 * and links each function. Their structs are opaque, so there is no layout to keep.
 */
#include <assert.h>
#include <perun.h>

#include "contrib/itt/api/perun_itt.h"
#include "valgrind-tool/perun_valgrind.h"

#define FUNCTION(type, name, ...) type (*kept_##name)(__VA_ARGS__) = name
#define VALUE(name, value) static_assert((name) == (value), #name)

typedef struct perun_error error;
typedef struct perun_builder builder;
typedef struct perun_profile profile;
typedef struct perun_query query;
typedef struct perun_store store;

VALUE(sizeof(enum perun_noise), 4);
VALUE(PERUN_EXACT, 0);
VALUE(PERUN_SAMPLED, 1);
VALUE(PERUN_TIMED, 2);

VALUE(sizeof(enum perun_event_kind), 4);
VALUE(PERUN_ENTER, 0);
VALUE(PERUN_EXIT, 1);
VALUE(PERUN_MARKER, 2);
VALUE(PERUN_SWITCH, 3);

VALUE(sizeof(enum perun_snapshot_kind), 4);
VALUE(PERUN_HEAP, 0);
VALUE(PERUN_THREADS, 1);

VALUE(sizeof(enum perun_type), 4);
VALUE(PERUN_NULL, 0);
VALUE(PERUN_INTEGER, 1);
VALUE(PERUN_REAL, 2);
VALUE(PERUN_TEXT, 3);
VALUE(PERUN_BOOLEAN, 4);

VALUE(PERUN_ROOT, 0);
VALUE(PERUN_NO_THREAD, 0);

FUNCTION(const char *, perun_version, void);
FUNCTION(const char *, perun_error_message, const error *);
FUNCTION(ptrdiff_t, perun_error_offset, const error *);
FUNCTION(void, perun_error_free, error *);
FUNCTION(error *, perun_builder_create, const char *, builder **);
FUNCTION(void, perun_builder_free, builder *);
FUNCTION(error *, perun_builder_label, builder *, const char *, const char *);
FUNCTION(error *, perun_builder_metric, builder *, const char *, const char *, enum perun_noise,
	 uint32_t *);
FUNCTION(error *, perun_builder_thread, builder *, int32_t, int32_t, const char *, const char *,
	 uint32_t *);
FUNCTION(error *, perun_builder_call, builder *, uint32_t, const char *, const char *, const char *,
	 uint32_t *);
FUNCTION(error *, perun_builder_cost, builder *, uint32_t, uint32_t, uint32_t, int64_t);
FUNCTION(error *, perun_builder_sample, builder *, int64_t, uint32_t, uint32_t, uint32_t, int64_t);
FUNCTION(error *, perun_builder_event, builder *, int64_t, uint32_t, uint32_t,
	 enum perun_event_kind, const char *);
FUNCTION(error *, perun_builder_event_integer, builder *, const char *, int64_t);
FUNCTION(error *, perun_builder_event_text, builder *, const char *, const char *);
FUNCTION(error *, perun_builder_snapshot, builder *, int64_t, enum perun_snapshot_kind);
FUNCTION(error *, perun_builder_snapshot_entry, builder *, uint32_t, uint32_t, uint32_t, int64_t);
FUNCTION(error *, perun_builder_finish, builder *, profile **);
FUNCTION(error *, perun_profile_read, const char *, profile **);
FUNCTION(void, perun_profile_free, profile *);
FUNCTION(size_t, perun_metric_count, const profile *);
FUNCTION(const char *, perun_metric_name, const profile *, size_t);
FUNCTION(const char *, perun_metric_unit, const profile *, size_t);
FUNCTION(size_t, perun_function_count, const profile *);
FUNCTION(const char *, perun_function_name, const profile *, size_t);
FUNCTION(const char *, perun_function_object, const profile *, size_t);
FUNCTION(const char *, perun_function_file, const profile *, size_t);
FUNCTION(error *, perun_function_costs, const profile *, size_t, double *, double *);
FUNCTION(size_t, perun_warning_count, const profile *);
FUNCTION(const char *, perun_warning, const profile *, size_t);
FUNCTION(error *, perun_store_open, const char *, store **);
FUNCTION(void, perun_store_close, store *);
FUNCTION(error *, perun_store_add, store *, const char *, const profile *, int64_t *);
FUNCTION(error *, perun_store_load, store *, const char *, profile **);
FUNCTION(error *, perun_store_remove, store *, const char *);
FUNCTION(error *, perun_store_query, store *, const char *, const char *, query **);
FUNCTION(error *, perun_profile_query, const profile *, const char *, query **);
FUNCTION(void, perun_query_close, query *);
FUNCTION(size_t, perun_query_column_count, const query *);
FUNCTION(const char *, perun_query_column_name, const query *, size_t);
FUNCTION(const char *, perun_query_column_unit, const query *, size_t);
FUNCTION(error *, perun_query_next, query *, int *);
FUNCTION(enum perun_type, perun_query_type, const query *, size_t);
FUNCTION(int64_t, perun_query_integer, const query *, size_t);
FUNCTION(double, perun_query_real, const query *, size_t);
FUNCTION(const char *, perun_query_text, const query *, size_t);
FUNCTION(const char *, perun_query_warning, const query *, size_t);

FUNCTION(int, perun_itt_is_recording, void);
FUNCTION(void, perun_itt_resume, void);
FUNCTION(void, perun_itt_pause, void);
FUNCTION(void, perun_itt_task_begin, const char *);
FUNCTION(void, perun_itt_task_end, void);
FUNCTION(void, perun_itt_marker, const char *);
FUNCTION(void, perun_itt_counter, const char *, double);
FUNCTION(void, perun_itt_thread_name, const char *);

VALUE(PERUN_REQUEST_PAUSE, 0x50520000);
VALUE(PERUN_REQUEST_RESUME, 0x50520001);
VALUE(PERUN_REQUEST_REGION_BEGIN, 0x50520002);
VALUE(PERUN_REQUEST_REGION_END, 0x50520003);
VALUE(PERUN_REQUEST_ALLOCATED, 0x50520004);
VALUE(PERUN_REQUEST_FREED, 0x50520005);
VALUE(PERUN_REQUEST_CHECKPOINT, 0x50520006);

int main(int argc, char **argv)
{
	PERUN_PAUSE();
	PERUN_RESUME();
	PERUN_REGION_BEGIN(argv[0]);
	PERUN_ALLOCATED(argv, argc);
	PERUN_FREED(argv);
	PERUN_REGION_END();
	PERUN_CHECKPOINT();
	return kept_perun_itt_is_recording() || !kept_perun_version();
}
