#include "base/memory_output.h"

static ssize_t append(void *bytes, const char *more, size_t size)
{
	return vec_append((byte_vec *)bytes, more, size) ? 0 : (ssize_t)size;
}

struct perun_error *memory_output_open(struct memory_output *output)
{
	output->stream =
		fopencookie(&output->bytes, "w", (cookie_io_functions_t){ .write = append });
	return output->stream ? NULL : &out_of_memory;
}

struct perun_error *memory_output_close(struct memory_output *output)
{
	putc('\0', output->stream);
	bool has_failed = ferror(output->stream);
	if (fclose(TAKE(output->stream)) || has_failed)
		return &out_of_memory;
	output->bytes.count--;
	return NULL;
}

void memory_output_release(struct memory_output *output)
{
	if (output->stream)
		fclose(output->stream);
	vec_release(&output->bytes);
}
