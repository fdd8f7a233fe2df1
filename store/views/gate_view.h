/* What "check" writes. */
#pragma once

#include "engine/gate.h"
#include "views/table.h"

struct perun_error *gate_print(const struct gate *gate, const struct terminal *terminal) MUST_CHECK;
void gate_json(const struct gate *gate, FILE *out);
void gate_markdown(const struct gate *gate, FILE *out);
void gate_junit(const struct gate *gate, FILE *out);

/* The wording that they share. None of it holds a name. */

struct phrase {
	char text[160];
};

/** Such as "2 regressions in 14 checks". */
struct phrase gate_headline(const struct gate *gate);

struct finding_text {
	struct number_text values[SIDES], growth;
	struct phrase interval; /* "" if there is none */
	struct phrase verdict;
	const char *unit; /* untrusted; "" if the values show it */
};

struct finding_text finding_text(const struct finding *finding);
