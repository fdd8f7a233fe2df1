#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

struct perun_error out_of_memory = { "out of memory" };

/* Takes over @message. */
static struct perun_error *error_create(const char *message)
{
	struct perun_error *error = malloc(sizeof(*error));
	if (!error) {
		free((char *)message);
		return &out_of_memory;
	}
	*error = (struct perun_error){ .message = message };
	return error;
}

void perun_error_free(struct perun_error *error)
{
	if (!error || error == &out_of_memory)
		return;
	free((char *)error->message);
	free(error->subject);
	free(error);
}

const char *perun_error_message(const struct perun_error *error)
{
	return error->message;
}

struct perun_error *fail(const char *format, ...)
{
	char *message;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&message, format, arguments);
	va_end(arguments);
	return length < 0 ? &out_of_memory : error_create(message);
}

struct perun_error *error_wrap(struct perun_error *cause, const char *format, ...)
{
	if (!cause || cause == &out_of_memory)
		return cause;
	char *context;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&context, format, arguments);
	va_end(arguments);
	if (length < 0)
		return cause;
	struct perun_error *error = fail("%s: %s", context, cause->message);
	free(context);
	if (cause->subject)
		error = error_point(error, cause->subject, cause->offset);
	perun_error_free(cause);
	return error;
}

struct perun_error *error_point(struct perun_error *error, const char *subject, size_t offset)
{
	if (error == &out_of_memory)
		return error;
	free(error->subject);
	error->subject = strdup(subject);
	error->offset = MIN(offset, strlen(subject));
	return error;
}

ptrdiff_t perun_error_offset(const struct perun_error *error)
{
	return error->subject ? (ptrdiff_t)error->offset : -1;
}

struct perun_error *error_if_starved(void)
{
	return errno == ENOMEM ? &out_of_memory : NULL;
}

struct perun_error *error_forgive(struct perun_error *error)
{
	if (error == &out_of_memory)
		return error;
	perun_error_free(error);
	return NULL;
}

struct perun_error *format_string(char **ret, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return &out_of_memory;
	*ret = text;
	return NULL;
}
