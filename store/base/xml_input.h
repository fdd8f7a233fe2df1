/* Reads XML as Valgrind writes it: elements that hold text or other elements, and raw bytes. */
#pragma once

#include "base/input.h"

enum {
	MAX_XML_PATH = 1024
};

/** Called as each element ends. @path is like "/a/b", and @text is trimmed. */
typedef struct perun_error *xml_handler(void *context, struct span path, struct span text);

/**
 * Input that ends before its root element does sets *@is_cut_short, and is no error. Declaring an
 * entity is one. Errors start with the line.
 */
struct perun_error *xml_read(struct input *input, xml_handler *handler, void *context,
			     bool *is_cut_short) MUST_CHECK;
