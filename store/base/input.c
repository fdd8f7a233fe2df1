#include "base/input.h"

#include <errno.h>
#include <fcntl.h>

#include "base/files.h"

/* Small enough to stay in the CPU's cache between read() and the parser. */
enum {
	BUFFER_BYTES = 256 << 10
};

#define MAX_SPOOL_BYTES (UINT64_C(64) << 30)

static struct perun_error *input_create(const char *name, size_t capacity, struct input **ret)
{
	AUTO(input) *input = NULL;
	TRY(ALLOCATE(input, 1));
	*input = (struct input){ .name = name, .line_break = '\n', .fd = -1, .capacity = capacity };
	input->buffer = malloc(capacity);
	if (!input->buffer)
		return &out_of_memory;
	input->at = input->end = input->buffer;
	*ret = TAKE(input);
	return NULL;
}

void input_close(struct input *input)
{
	while (input) {
		struct input *below = input->below;
		if (input->release)
			input->release(input);
		close_auto(&input->fd);
		free(input->buffer);
		free(input);
		input = below;
	}
}

static struct perun_error *read_file(struct input *input, char *into, size_t room, size_t *ret)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, into, room));
	if (got < 0)
		return fail("cannot read at offset %" PRIu64 ": %m", input->produced);
	progress_update(input->progress, input->name, input->produced,
			(uint64_t)input->file.st_size);
	*ret = (size_t)got;
	return NULL;
}

static struct perun_error *explain_open_failure(const char *path)
{
	int cause = errno;
	struct stat status;
	if (cause == EACCES && !stat(path, &status) && status.st_uid != geteuid())
		return fail("permission denied, as it belongs to %s; "
			    "run 'sudo chown -R \"$USER\"' on it, or run perun with sudo",
			    status.st_uid ? "another user" : "root");
	return fail("%s", strerror(cause));
}

struct perun_error *input_open(const char *path, struct progress *progress, struct input **ret)
{
	bool standard = !strcmp(path, "-");
	AUTO(input) *input = NULL;
	TRY(input_create(standard ? "standard input" : path, BUFFER_BYTES, &input));
	input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			     : open(path, O_RDONLY | O_CLOEXEC);
	if (input->fd < 0 || fstat(input->fd, &input->file))
		return explain_open_failure(path);
	input->produce = read_file;
	input->progress = progress;
	*ret = TAKE(input);
	return NULL;
}

struct perun_error *input_from_memory(const char *name, const void *bytes, size_t size,
				      struct input **ret)
{
	TRY(input_create(name, MAX(size, 1), ret));
	memcpy((*ret)->buffer, bytes, size);
	(*ret)->end += size;
	(*ret)->produced = size;
	(*ret)->ended = true;
	return NULL;
}

struct perun_error *input_stack(struct input **input)
{
	struct input *below = *input;
	TRY(input_create(below->name, BUFFER_BYTES, input));
	(*input)->below = below;
	(*input)->file = below->file;
	return NULL;
}

struct perun_error *input_refill(struct input *input, size_t wanted)
{
	if (input->ended)
		return NULL;
	size_t held = input_buffered(input);
	if (input->at != input->buffer)
		memmove(input->buffer, input->at, held);
	input->at = input->buffer;
	input->end = input->buffer + held;
	/* Decoders need room for more than the last byte that is wanted. */
	if (wanted > input->capacity / 2) {
		size_t capacity = MAX(wanted, input->capacity) * 2;
		char *larger = realloc(input->buffer, capacity);
		if (!larger)
			return &out_of_memory;
		input->at = input->buffer = larger;
		input->end = larger + held;
		input->capacity = capacity;
	}
	while (held < wanted && !input->ended) {
		size_t got;
		TRY(input->produce(input, input->buffer + held, input->capacity - held, &got));
		held += got;
		input->end += got;
		input->produced += got;
		input->ended = !got;
	}
	return NULL;
}

struct perun_error *input_skip(struct input *input, uint64_t count)
{
	while (count) {
		TRY(input_fill(input, 1));
		size_t step = MIN(count, input_buffered(input));
		if (!step)
			break;
		input->at += step;
		count -= step;
	}
	return NULL;
}

struct perun_error *input_line(struct input *input, struct span *ret)
{
	const char *stop;
	size_t searched = 0;
	while (!(stop = memchr(input->at + searched, input->line_break,
			       input_buffered(input) - searched))) {
		searched = input_buffered(input);
		if (searched > MAX_LINE_BYTES || input->ended)
			break;
		TRY(input_refill(input, searched + 1));
	}
	if (UNLIKELY((stop ? stop : input->end) - input->at > MAX_LINE_BYTES))
		return fail("line %" PRIu64 " is longer than the limit of %d MiB", input->line + 1,
			    MAX_LINE_BYTES >> 20);
	if (!stop && !searched) {
		*ret = (struct span){ 0 };
		return NULL;
	}
	*ret = without_marks(span_between(input->at, stop ? stop : input->end));
	input->at = stop ? stop + 1 : input->end;
	input->unterminated = !stop;
	input->line++;
	while (ret->length && ret->at[ret->length - 1] == '\r')
		ret->length--;
	return NULL;
}

static struct perun_error *spool(struct input *from, struct input *to)
{
	for (;;) {
		TRY(input_fill(from, 1));
		size_t size = input_buffered(from);
		if (!size)
			return NULL;
		if (from->produced > MAX_SPOOL_BYTES)
			return fail("it expands to more than the limit of 64 GiB; unpack it first");
		TRY(error_wrap(write_all(to->fd, from->at, size),
			       "cannot copy it to %s (TMPDIR names another place)",
			       temporary_directory()));
		from->at += size;
		to->file.st_size += (off_t)size;
	}
}

struct perun_error *input_make_seekable(struct input **input)
{
	struct input *from = *input;
	/* Standard input may be a file of which someone else has read a part. */
	if (from->fd >= 0 && S_ISREG(from->file.st_mode) &&
	    lseek(from->fd, 0, SEEK_CUR) == (off_t)from->produced)
		return NULL;

	AUTO(input) *copy = NULL;
	TRY(input_create(from->name, BUFFER_BYTES, &copy));
	TRY(temporary_file(&copy->fd));
	copy->produce = read_file;
	copy->progress = from->progress;
	copy->file = from->file;
	copy->file.st_size = 0;
	TRY(spool(from, copy));
	TRY(input_seek(copy, 0));
	input_close(from);
	*input = TAKE(copy);
	return NULL;
}

struct perun_error *input_seek(struct input *input, uint64_t offset)
{
	if (lseek(input->fd, (off_t)offset, SEEK_SET) < 0)
		return fail("cannot seek to offset %" PRIu64 ": %m", offset);
	input->at = input->end = input->buffer;
	input->produced = offset;
	input->ended = false;
	return NULL;
}
