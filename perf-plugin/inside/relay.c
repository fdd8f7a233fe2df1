#include "perf-plugin/inside/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/files.h"
#include "perf-plugin/data/abi.h"

static struct {
	int from, to;
	atomic_bool was_cut;
} relay;

/** The place within a record. */
struct framing {
	struct {
		struct perf_event_header header;
		uint64_t payload; /* in those records that are followed by one */
	} head;
	uint64_t seen;
};

static uint64_t known_size(const struct framing *framing)
{
	const struct perf_event_header *header = &framing->head.header;
	if (framing->seen < sizeof(*header) || header->size < sizeof(*header))
		return sizeof(*header);
	if (framing->seen < header->size || header->size < sizeof(*header) + sizeof(uint32_t))
		return header->size;
	return header->size +
	       (header->type == RECORD_TRACING_DATA ? load_u32(&framing->head.payload)
		: header->type == RECORD_AUXTRACE ? MIN(framing->head.payload, (uint64_t)INT64_MAX)
						  : 0);
}

static void follow(struct framing *framing, const char *bytes, size_t count)
{
	while (count) {
		size_t step = MIN(known_size(framing) - framing->seen, count);
		if (framing->seen < sizeof(framing->head))
			memcpy((char *)&framing->head + framing->seen, bytes,
			       MIN(step, sizeof(framing->head) - framing->seen));
		framing->seen += step;
		bytes += step;
		count -= step;
		if (framing->seen == known_size(framing))
			*framing = (struct framing){ 0 };
	}
}

static void *pass_on(void *unused)
{
	static char block[1 << 16];
	struct framing framing = { 0 };
	ssize_t count;
	while ((count = TEMP_FAILURE_RETRY(read(relay.from, block, sizeof(block)))) > 0) {
		follow(&framing, block, (size_t)count);
		for (ssize_t done = 0, step; done < count; done += step)
			if ((step = TEMP_FAILURE_RETRY(
				     write(relay.to, block + done, (size_t)(count - done)))) < 0)
				return unused;
	}
	relay.was_cut = count < 0 || framing.seen;
	close(relay.to);
	return unused;
}

static bool is_pipe_to_read(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && S_ISFIFO(status.st_mode) &&
	       (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

void relay_start(void)
{
	enum {
		FIRST_DESCRIPTORS = 64
	};
	for (int fd = 0; fd < FIRST_DESCRIPTORS; fd++)
		if (is_pipe_to_read(fd) != (fd == STDIN_FILENO))
			return;
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return;
	relay.from = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	relay.to = ends[1];
	/* Ctrl-C must reach the thread of perf's that waits for input. */
	sigset_t all, before;
	pthread_t thread;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (relay.from >= 0 && !pthread_create(&thread, NULL, pass_on, NULL)) {
		pthread_detach(thread);
		dup2(ends[0], STDIN_FILENO);
	} else {
		close_auto(&relay.from);
		close(relay.to);
	}
	close(ends[0]);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool relay_was_cut(void)
{
	return relay.was_cut;
}
