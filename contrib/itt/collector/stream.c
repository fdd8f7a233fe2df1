#include <limits.h>
#include <sys/prctl.h>

#include "base/shared_file.h"
#include "contrib/itt/collector/collector.h"

enum {
	LARGEST_CHUNK = 256 << 10
};

struct itt_head *log_head;
char log_path[PATH_MAX];
bool is_on_valgrind;
__thread struct stream own_stream;

static pthread_key_t thread_end_key;
static bool has_thread_end_key;

static struct itt_thread describe_thread(void)
{
	struct itt_thread thread = { getpid(), gettid() };
	prctl(PR_GET_NAME, thread.name);
	int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/comm", O_RDONLY | O_CLOEXEC);
	long length = fd < 0 ? 0 : syscall(SYS_read, fd, thread.process, sizeof(thread.process));
	if (length > 0)
		thread.process[length - 1] = '\0';
	if (fd >= 0)
		syscall(SYS_close, fd);
	return thread;
}

static size_t put_thread(void *at)
{
	struct {
		struct itt_record record;
		struct itt_thread thread;
	} first = { { ITT_THREAD, log_time() }, describe_thread() };
	memcpy(at, &first, sizeof(first));
	return sizeof(first);
}

/* Chunks start small, as a program may run thousands of short threads. */
bool stream_grow(struct stream *stream, size_t size)
{
	KEEP_ERRNO;
	struct itt_chunk *last = stream->chunk, *chunk = NULL;
	size_t bytes = last ? MIN(2 * (size_t)last->size, LARGEST_CHUNK) : (size_t)getpagesize();
	while (bytes <
	       sizeof(*chunk) + sizeof(struct itt_record) + sizeof(struct itt_thread) + size)
		bytes *= 2;
	uint64_t offset = ITT_MAX_LOG_BYTES;
	if (!stream->is_stopped)
		offset = __atomic_fetch_add(&log_head->size, bytes, __ATOMIC_RELAXED);
	if (offset + bytes <= ITT_MAX_LOG_BYTES)
		chunk = shared_file_map(log_path, offset, bytes);
	stream->retractable = 0;
	if (!chunk) {
		/* A short record that still fitted would follow a gap. */
		if (last)
			munmap(last, last->size);
		stream->chunk = NULL;
		stream->is_stopped = true;
		COUNT_LOSS(dropped);
		return false;
	}
#ifdef MADV_POPULATE_WRITE
	madvise(chunk, bytes, MADV_POPULATE_WRITE); /* cheaper than a fault for each page */
#endif
	chunk->stream = last ? last->stream : offset;
	chunk->used = (uint32_t)(sizeof(*chunk) + (last ? 0 : put_thread(chunk + 1)));
	__atomic_store_n(&chunk->size, (uint32_t)bytes, __ATOMIC_RELEASE);
	if (last)
		munmap(last, last->size);
	else if (has_thread_end_key)
		pthread_setspecific(thread_end_key, stream);
	stream->chunk = chunk;
	stream->offset = offset;
	return true;
}

void put_record(enum itt_kind kind, uint64_t time, const void *payload)
{
	struct stream *stream = &own_stream;
	struct itt_record record = { kind, time };
	if (!stream_enter(stream))
		return;
	stream_append(stream, record, payload, itt_payload_size(record));
	stream->retractable = 0;
	stream_leave(stream);
}

uint32_t put_text(const char *text, size_t length)
{
	struct stream *stream = &own_stream;
	struct itt_record record = { ITT_TEXT, strnlen(text, MIN(length, ITT_MAX_TEXT_BYTES)) };
	uint64_t offset = 0;
	if (!stream_enter(stream))
		return 0;
	if (stream_append(stream, record, text, record.time))
		offset = stream->offset + stream->chunk->used - itt_payload_size(record) -
			 sizeof(record);
	stream->retractable = 0;
	stream_leave(stream);
	return (uint32_t)(offset / sizeof(record));
}

static void leave_stream(void)
{
	struct stream *stream = &own_stream;
	struct itt_chunk *chunk = stream->chunk;
	*stream = (struct stream){ .depth = stream->depth, .inherited = stream->depth };
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (chunk)
		munmap(chunk, chunk->size);
}

static void end_thread(void *unused)
{
	(void)unused;
	if (own_stream.chunk)
		put_record(ITT_THREAD_END, log_time(), NULL);
	leave_stream();
}

static __attribute__((constructor)) void start(void)
{
	KEEP_ERRNO;
	const char *path = secure_getenv(ITT_LOG_VARIABLE);
	if (!path || !memccpy(log_path, path, '\0', sizeof(log_path)))
		return;
	struct itt_head *head = shared_file_map(log_path, 0, sizeof(*head));
	if (!head || !shared_head_is(&head->shared, ITT_MAGIC, ITT_VERSION) ||
	    pthread_atfork(NULL, NULL, leave_stream))
		return;
	has_thread_end_key = !pthread_key_create(&thread_end_key, end_thread);
	is_on_valgrind = RUNNING_ON_VALGRIND;
	choose_clock();
	log_head = head;
	start_control();
}

static __attribute__((destructor)) void end_process(void)
{
	if (log_head)
		put_record(ITT_PROCESS_END, log_time(), NULL);
}
