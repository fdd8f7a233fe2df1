/* What is known, apart from costs, about whether each function of an overlay has changed. */
#pragma once

#include "engine/explain/edits.h"
#include "model/semantic_changes.h"

enum code_state {
	CODE_UNKNOWN,
	CODE_SAME,	 /* by its object's build id, or its machine code */
	CODE_UNEDITED,	 /* git has no edit of it, and its machine code is not known */
	CODE_RECOMPILED, /* its machine code differs, but no edit of it is known */
	CODE_EDITED,	 /* by git or DiffKemp */
};

struct clue {
	enum code_state state;
	const struct source_edit *edit; /* or NULL */
	bool is_inlined_edit; /* that is of another function, which was inlined into this one */
};

struct evidence {
	const struct overlay *overlay;
	const struct diffkemp *diffkemp; /* or NULL */
	bool without_git, without_code;	 /* the user's wishes */

	/* Filled by evidence_gather(). */
	struct clue *clues; /* by function pair */
	struct source_edits edits;
	bool knows_code; /* there is a state other than unknown */
};

/** Does nothing the second time, so that only a regression pays for it, and only once. */
struct perun_error *evidence_gather(struct evidence *evidence) MUST_CHECK;
void evidence_release(struct evidence *evidence);
