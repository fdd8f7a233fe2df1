/* What "explain" shows, and the marks that DiffKemp's findings put on functions. */
#pragma once

#include "engine/explain/explain.h"
#include "views/views.h"

struct perun_error *explanation_print(const struct explanation *explanation, size_t limit,
				      const struct terminal *terminal) MUST_CHECK;

/** The members of an object. With @with_ids, each cause has the number of its function pair. */
struct perun_error *explanation_json(struct json *json, const struct explanation *explanation,
				     size_t limit, bool with_ids) MUST_CHECK;

/* explanation_words.c; the caller frees each result */

/** The function whose source is to blame, which may have been inlined into the cause's. */
const char *cause_name(const struct explanation *explanation, const struct cause *cause);
const char *effect_kind_name(const struct effect *effect);
bool effect_is_shown(const struct cause *cause, const struct effect *effect);

struct perun_error *explanation_summary(const struct explanation *explanation,
					char **ret) MUST_CHECK;
struct perun_error *cause_reason(const struct explanation *explanation, const struct cause *cause,
				 char **ret) MUST_CHECK;
struct perun_error *suspect_reason(const struct explanation *explanation,
				   const struct suspect *suspect, char **ret) MUST_CHECK;

/* semantic_marks.c */

#define SEMANTIC_CAVEAT "A function without a mark may differ too: DiffKemp lists only differences."

/** Such as "changed, and through f, g". NULL if DiffKemp does not list the function @name. */
struct perun_error *semantic_mark(const struct diffkemp *diffkemp, const char *name,
				  char **ret) MUST_CHECK;

/** The member "semantic", if there is a @diffkemp. */
void semantic_json(struct json *json, const struct diffkemp *diffkemp, const char *name);

/** How many of the overlay's functions DiffKemp lists. */
size_t semantic_count(const struct diffkemp *diffkemp, const struct overlay *overlay);

/** A table of those, after a diff. */
struct perun_error *semantic_print(const struct view *view,
				   const struct terminal *terminal) MUST_CHECK;
