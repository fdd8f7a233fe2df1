/*
 * Which functions are not worth a probe. docs/advise.md has the method.
 *
 *   candidates.c  the functions, with what a binary and a profile tell of each
 *   model.c       from a function's code to the odds that it does little in a call; training
 *   choose.c      the list
 *   view.c        as text, as JSON, and as a file of globs
 */
#pragma once

#include "base/symbol_paths.h"
#include "learn/linear.h"
#include "model/profile.h"
#include "views/table.h"

/** What is counted in the machine code. */
enum trait {
	TRAIT_INSTRUCTIONS,
	TRAIT_PASS, /* the instructions of an average way through */
	TRAIT_BRANCHES,
	TRAIT_PUSHES,
	TRAIT_LOOPED, /* instructions in loops */
	TRAIT_LOOPED_PASS,
	TRAIT_CALLS,
	TRAIT_LOOPED_CALLS,
	TRAIT_SITES, /* that call it */
	TRAIT_LOOPED_SITES,
	TRAIT_ADDRESS_TAKEN,
	TRAITS,
};

enum ground {
	KEPT,
	SKIPPED_BY_MODEL,
	SKIPPED_BY_SAMPLES,
	SKIPPED_BY_COUNTS,
};

/** All functions of one name, as a list cannot tell them apart. */
struct candidate {
	const char *name;
	bool has_code;
	double traits[TRAITS];
	double calls, cost; /* in a run of the profile; the cost is its own */
	double score;	    /* the model would skip it if this is positive */
	enum ground ground;
};

enum evidence {
	EVIDENCE_BINARY,
	EVIDENCE_SAMPLES,
	EVIDENCE_COUNTS,
};

struct advice {
	VEC(struct candidate) all; /* by the id of their name, until they are chosen */
	struct string_pool names;
	const char *object;    /* the binary's file name, or NULL */
	size_t named, unnamed; /* the binary's functions */

	enum evidence evidence;
	const struct metric *metric; /* of the cost; the profile must outlive this */
	double calls, cost;	     /* of all candidates */
	double foreign_share;	     /* of the cost under other names, if it ran no such file */
	int64_t samples;	     /* behind that cost, or 0 if it is not sampled */

	size_t skipped;
	double skipped_calls, skipped_cost;
};

/* candidates.c */

void advice_release(struct advice *advice);

struct perun_error *advice_read_binary(struct advice *advice, const char *path,
				       const struct symbol_paths *paths) MUST_CHECK;

/** After the binary, if there is one; then only its functions count. @metric may be NULL. */
struct perun_error *advice_read_profile(struct advice *advice, const struct perun_profile *profile,
					const char *metric) MUST_CHECK;

/* model.c */

extern const char *const trait_names[TRAITS];

/** The shipped one for a NULL @path. */
struct perun_error *advice_model_read(const char *path, struct linear_model *ret) MUST_CHECK;

/** The model's inputs. */
void candidate_features(const struct candidate *candidate, double values[TRAITS]);

struct training {
	struct advice *programs; /* each with a binary and counts */
	size_t count;
	double keep;
	bool by_size; /* fit nothing but a limit on the instructions */
};

struct perun_error *advice_train(const struct training *training,
				 struct linear_model *ret) MUST_CHECK;

/* choose.c */

/** Leave the share @keep of the cost on its own function. The skipped ones come first. */
void advice_choose(struct advice *advice, const struct linear_model *model, double keep);

/** The cost of a call below which skipping pays, by the counts. This reorders the candidates. */
double advice_break_even(struct advice *advice, double keep);

/** Score the candidates, and put the highest first. */
void advice_rank(struct advice *advice, const struct linear_model *model);

/* view.c */

struct perun_error *advice_print(const struct advice *advice, const struct linear_model *model,
				 size_t limit, const struct terminal *terminal) MUST_CHECK;
void advice_json(const struct advice *advice, const struct linear_model *model, size_t limit,
		 FILE *out);
void advice_write_list(const struct advice *advice, FILE *out);
