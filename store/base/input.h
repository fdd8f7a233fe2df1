/* Buffered input from a file, a pipe or memory, with decoders stacked on top. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/progress.h"
#include "base/span.h"

enum {
	MAX_LINE_BYTES = 64 << 20
};

struct input {
	const char *at, *end; /* the buffered bytes that are not yet consumed */
	const char *name;     /* for messages */
	uint64_t line;	      /* the number of the line last read */
	bool unterminated;    /* that line ended the input without a line break */
	char line_break;

	/** Write up to @room bytes. Writing none means the end. */
	struct perun_error *(*produce)(struct input *self, char *into, size_t room, size_t *ret);
	void (*release)(struct input *self);
	struct input *below; /* what a decoder reads */
	void *decoder;

	int fd;		  /* of a file or pipe, else -1 */
	struct stat file; /* likewise; a decoder has that of the input below it */
	struct progress *progress;

	char *buffer;
	size_t capacity;
	uint64_t produced;
	bool ended;
};

/** Open @path, or standard input for "-". @path must outlive the input. */
struct perun_error *input_open(const char *path, struct progress *progress,
			       struct input **ret) MUST_CHECK;
struct perun_error *input_from_memory(const char *name, const void *bytes, size_t size,
				      struct input **ret) MUST_CHECK;
void input_close(struct input *input);
DEFINE_AUTO(input, input_close)

/** Replace *@input with an empty decoder that owns it. The caller sets its callbacks. */
struct perun_error *input_stack(struct input **input) MUST_CHECK;

static inline size_t input_buffered(const struct input *input)
{
	return (size_t)(input->end - input->at);
}

static inline struct span input_head(const struct input *input)
{
	return span_between(input->at, input->end);
}

static inline uint64_t input_offset(const struct input *input)
{
	return input->produced - input_buffered(input);
}

struct perun_error *input_refill(struct input *input, size_t wanted) MUST_CHECK;

/** Buffer at least @wanted bytes, unless the input ends first. This may move the buffer. */
static inline struct perun_error *input_fill(struct input *input, size_t wanted)
{
	return LIKELY(input_buffered(input) >= wanted) ? NULL : input_refill(input, wanted);
}

/** Consume @count bytes, or all that are left. */
struct perun_error *input_skip(struct input *input, uint64_t count) MUST_CHECK;

/** Files that were joined keep their byte order marks, so any line may start with some. */
static inline struct span without_marks(struct span line)
{
	while (UNLIKELY(span_drop_prefix(&line, "\xef\xbb\xbf")))
		;
	return line;
}

/** The next line without its break, valid until the next read. At the end, ret->at is NULL. */
struct perun_error *input_line(struct input *input, struct span *ret) MUST_CHECK;

/** Make an unconsumed input seekable, by copying it to a temporary file if need be. */
struct perun_error *input_make_seekable(struct input **input) MUST_CHECK;
struct perun_error *input_seek(struct input *input, uint64_t offset) MUST_CHECK;
