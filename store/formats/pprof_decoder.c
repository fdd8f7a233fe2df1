#include "formats/pprof_decoder.h"

enum {
	BLOCK_UNITS = 4096
};

static void forget_message(struct pprof_decoder *decoder)
{
	vec_for_each(memory, &decoder->overflow)
		free(*memory);
	decoder->overflow.count = decoder->block.count = 0;
}

void pprof_decoder_release(struct pprof_decoder *decoder)
{
	forget_message(decoder);
	vec_release(&decoder->overflow);
	vec_release(&decoder->block);
}

static void *allocate(void *context, size_t size)
{
	struct pprof_decoder *decoder = context;
	size_t units = size / sizeof(max_align_t) + 1;
	if (LIKELY(units <= decoder->block.capacity - decoder->block.count)) {
		decoder->block.count += units;
		return decoder->block.at + decoder->block.count - units;
	}
	AUTO(perun_error) *error = vec_reserve(&decoder->overflow, 1);
	void *memory = error ? NULL : malloc(size);
	if (memory)
		decoder->overflow.at[decoder->overflow.count++] = memory;
	decoder->is_out_of_memory |= !memory;
	return memory;
}

static void keep(void *context, void *memory)
{
	(void)context;
	(void)memory;
}

struct perun_error *pprof_decode(struct pprof_decoder *decoder,
				 const ProtobufCMessageDescriptor *type, struct span body,
				 void *ret)
{
	forget_message(decoder);
	TRY(vec_reserve(&decoder->block, BLOCK_UNITS));
	void *message =
		protobuf_c_message_unpack(type, &(ProtobufCAllocator){ allocate, keep, decoder },
					  body.length, (const uint8_t *)body.at);
	if (!message)
		return decoder->is_out_of_memory
			       ? &out_of_memory
			       : fail("this is no valid %s message; get a new copy",
				      type->short_name);
	memcpy(ret, &message, sizeof(message));
	return NULL;
}
