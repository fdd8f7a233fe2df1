#include "base/without.h"
#include "contrib/advise/flow.h"

void flow_release(struct flow *flow)
{
}

struct perun_error *flow_trace(struct flow *flow, const struct extraction *extraction,
			       const struct routine *routine)
{
	return fail(WITHOUT("reading machine code", "libzydis-dev"));
}
