#include "engine/policy.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(input) *input = NULL;
	SCOPED(policy) policy = { 0 };
	struct limits limits = { 0 };
	must(input_from_memory("config", data, size, &input));
	if (succeeds(policy_read(&policy, &input)))
		policy_apply(&policy, RULE_FUNCTION, "main", "operator[]", &limits);
	return 0;
}
