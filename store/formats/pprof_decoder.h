/* Decodes one record of a pprof file after another, in the same memory. */
#pragma once

#include "base/files.h"
#include "base/span.h"
#include "store/formats/pprof.pb-c.h"

/** The memory of the message that was decoded last. All zeros is an empty one. */
struct pprof_decoder {
	VEC(max_align_t) block; /* which most messages fit into */
	VEC(void *) overflow;
	bool is_out_of_memory;
};

void pprof_decoder_release(struct pprof_decoder *decoder);

/** *@ret, a pointer to the struct of @type, is valid until the next call. */
struct perun_error *pprof_decode(struct pprof_decoder *decoder,
				 const ProtobufCMessageDescriptor *type, struct span body,
				 void *ret) MUST_CHECK;
