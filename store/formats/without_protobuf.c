#include "base/without.h"
#include "formats/formats.h"
#include "formats/pprof_records.h"

#define NO_PPROF WITHOUT("pprof", "libprotobuf-c-dev and protobuf-c-compiler")

static struct perun_error *refuse_to_read(struct input **input, const struct read_options *options,
					  struct perun_builder *builder)
{
	return fail(NO_PPROF);
}

static struct perun_error *refuse_to_write(FILE *out, struct perun_profile **profile,
					   const struct write_options *options)
{
	return fail(NO_PPROF);
}

const struct format pprof_format = {
	.name = "pprof",
	.source = "pprof",
	.sniff = pprof_sniff,
	.read = refuse_to_read,
	.write = refuse_to_write,
};
