#include "base/decode.h"

#include <errno.h>
#include <iconv.h>

enum {
	SNIFF_BYTES = 64 << 10
};

static struct perun_error *produce_utf8(struct input *input, char *into, size_t room, size_t *ret)
{
	struct input *wide = input->below;
	TRY(input_fill(wide, 4));
	size_t available = input_buffered(wide), room_left = room;
	char *from = (char *)wide->at;
	if (available)
		iconv(input->decoder, &from, &available, &into, &room_left);
	wide->at = from;
	if (available && room_left == room)
		return fail("offset %" PRIu64 ": the UTF-16 text is %s; save it again as UTF-8",
			    input_offset(wide), errno == EINVAL ? "cut short" : "damaged");
	*ret = room - room_left;
	return NULL;
}

static void release_converter(struct input *input)
{
	iconv_close(input->decoder);
}

static const char *utf16_order(struct span head)
{
	if (span_starts(head, "\xff\xfe"))
		return "UTF-16LE";
	if (span_starts(head, "\xfe\xff"))
		return "UTF-16BE";
	/* Without a mark, ASCII characters give it away. */
	bool little = head.length >= 8, big = little;
	for (size_t i = 0; i < 8 && i < head.length; i++) {
		little &= !head.at[i] == (i % 2 == 1);
		big &= !head.at[i] == (i % 2 == 0);
	}
	return little ? "UTF-16LE" : big ? "UTF-16BE" : NULL;
}

struct perun_error *input_decode_text(struct input **input)
{
	TRY(input_fill(*input, 8));
	const char *order = utf16_order(input_head(*input));
	if (order) {
		TRY(input_stack(input));
		iconv_t converter = iconv_open("UTF-8", order);
		if ((intptr_t)converter == -1)
			return fail(
				"cannot load the C library's converter from %s: it is not installed, "
				"or there is no memory for it",
				order);
		(*input)->decoder = converter;
		(*input)->produce = produce_utf8;
		(*input)->release = release_converter;
	}
	TRY(input_fill(*input, SNIFF_BYTES));
	struct span head = without_marks(input_head(*input));
	(*input)->at = head.at;
	if (!memchr(head.at, '\n', head.length) && memchr(head.at, '\r', head.length))
		(*input)->line_break = '\r';
	return NULL;
}
