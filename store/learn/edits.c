#include "learn/edits.h"

#include "base/id_table.h"
#include "learn/bodies.h"

/* Rough guesses. Their scale is learned, so only their proportions matter. */
enum {
	USUAL_ITERATIONS = 8,
	MAX_ITERATIONS = 64,
	CALL_WORK = 60,
	ALLOCATION_WORK = 200,
	PRINTING_WORK = 1000,
	/* Changed loops and conditions deeper than this count as plain code. */
	MAX_NESTING = 16,
	MAX_CALLEES = 256,
	ANCHOR_LINES = 4,
};

/** A function that its file has lost. */
struct lost_function {
	struct span name;
	uint64_t fingerprint;
};
typedef VEC(struct lost_function) lost_vec;

static bool is_among(struct span word, const char *list)
{
	for (struct span rest = span_of(list), one; (one = span_next_word(&rest)).length;)
		if (span_equal(word, one))
			return true;
	return false;
}

static bool contains(struct span word, const char *part)
{
	return memmem(word.at, word.length, part, strlen(part));
}

static bool allocates(struct span name)
{
	return contains(name, "alloc") || contains(name, "ALLOC") ||
	       is_among(name, "strdup strndup new make_shared make_unique");
}

static double usual_call_work(struct span callee)
{
	return contains(callee, "printf") ? PRINTING_WORK
	       : allocates(callee)	  ? ALLOCATION_WORK
					  : CALL_WORK;
}

static double work_of_calls(const struct edited_function *function)
{
	double work = 0;
	vec_for_each(call, &function->calls)
		work += call->guarded ? 0 : call->times * usual_call_work(call->callee);
	return work;
}

double guessed_call_work(const struct edits *edits, struct span callee)
{
	vec_for_each(function, &edits->functions)
		if (!function->first_line && span_equal(function->name, callee))
			return function->spots.at[0].tallies[NEW].work + work_of_calls(function);
	return usual_call_work(callee);
}

/** A changed loop or condition around the current token. */
struct construct {
	int depth; /* of brackets, at its keyword */
	double times;
	bool guarded, guards_after_header;
};

struct walk {
	struct edited_function *function;
	const struct body *body;
	enum version version;
	struct construct open[MAX_NESTING + 1]; /* the first stands for the function */
	int nesting, depth;
	uint32_t spot;
};

/* A number in the header of the loop at @keyword is taken for its bound. */
static double guess_iterations(const struct token *keyword, const struct token *end)
{
	uint64_t largest = 0, number;
	for (const struct token *at = keyword; at < end && at - keyword < 32; at++)
		if (at->line == keyword->line && strchr("<=", *at[-1].text.at) &&
		    span_to_decimal(at->text, &number))
			largest = MAX(largest, number);
	return largest > 1 ? (double)MIN(largest, MAX_ITERATIONS) : USUAL_ITERATIONS;
}

static void open_construct(struct walk *walk, const struct token *token, struct code_tally *tally)
{
	bool loops = is_among(token->text, "for while"), tests = span_is(token->text, "if");
	tally->loops += loops;
	tally->conditions += loops || tests;
	if ((!loops && !tests && !span_is(token->text, "else")) || walk->nesting == MAX_NESTING)
		return;
	struct construct inner = walk->open[walk->nesting];
	inner.depth = walk->depth;
	inner.times *= loops ? guess_iterations(token, walk->body->end) : 1;
	inner.guarded |= !loops && !tests;
	inner.guards_after_header = tests;
	walk->open[++walk->nesting] = inner;
}

static void follow_brackets(struct walk *walk, char sign)
{
	walk->depth += (sign == '(' || sign == '{') - (sign == ')' || sign == '}');
	struct construct *inner = &walk->open[walk->nesting];
	if (sign == ')' && inner->guards_after_header && walk->depth == inner->depth)
		inner->guarded = true;
	while ((sign == ';' || sign == '}') && walk->nesting &&
	       walk->depth <= walk->open[walk->nesting].depth)
		walk->nesting--;
}

static struct perun_error *add_call(struct walk *walk, struct span callee, double times,
				    bool guarded)
{
	struct added_call call = { callee, walk->spot, .guarded = guarded,
				   .times = walk->version == NEW ? times : -times };
	vec_for_each(known, &walk->function->calls) {
		if (known->spot == call.spot && known->guarded == guarded &&
		    span_equal(known->callee, callee)) {
			known->times += call.times;
			return NULL;
		}
	}
	return walk->function->calls.count < MAX_CALLEES ? vec_push(&walk->function->calls, call)
							 : NULL;
}

static struct perun_error *tally_token(struct walk *walk, const struct token *token, bool changed)
{
	struct code_tally *tally = &walk->function->spots.at[walk->spot].tallies[walk->version];
	struct span text = token->text;
	if (changed) {
		uint32_t hash = hash_bytes(text.at, text.length);
		open_construct(walk, token, tally);
		tally->tokens++;
		tally->jumps += is_among(text, "return break continue goto");
		tally->numbers += is_digit(*text.at) ? hash : 0;
		tally->signs += is_name(text) || strchr("(){};,", *text.at) ? 0 : hash;
	}
	/* Old code in a new loop runs more often, and behind a new condition no more than before.
	 */
	const struct construct *inner = &walk->open[walk->nesting];
	double times = inner->times - !changed;
	if (times <= 0)
		return NULL;
	*(inner->guarded ? &tally->guarded_work : &tally->work) += times;
	bool calls = is_name(text) && *token[1].text.at == '(' &&
		     !is_among(text, "for while if else switch return sizeof");
	tally->allocations += changed && (calls || span_is(text, "new")) && allocates(text);
	return calls ? add_call(walk, text, times, inner->guarded) : NULL;
}

/* The spot whose lines in this version include @line. */
static uint32_t spot_at(const struct edited_function *function, enum version version, uint32_t line)
{
	size_t before = version == NEW ? vec_upper_bound(&function->spots, line, line)
				       : vec_upper_bound(&function->spots, after, line - 1);
	return before ? (uint32_t)before - 1 : 0;
}

static struct perun_error *tally_body(struct edited_function *function,
				      const struct tokenized_file *source, enum version version,
				      const struct body *body)
{
	struct walk walk = { function, body, version, .open[0].times = 1 };
	for (const struct token *token = body->at; token < body->end; token++) {
		bool changed = is_changed(source, token);
		if (changed)
			walk.spot = spot_at(function, version, token->line);
		if (changed || walk.nesting)
			TRY(tally_token(&walk, token, changed));
		follow_brackets(&walk, *token->text.at);
	}
	return NULL;
}

static struct perun_error *find_spots(struct edited_function *function, const struct body *body)
{
	const struct file_version *new = &function->file->versions[NEW];
	uint32_t after = function->first_line - (function->first_line > 0);
	bool inside = false;
	for (uint32_t line = body->first_line; line <= body->last_line; line++) {
		uint32_t partner = partner_of(new, line);
		if (!inside && (partner != after + 1 || !function->first_line))
			TRY(vec_push(&function->spots, (struct spot){ after, line }));
		inside = !partner || !function->first_line;
		after = inside ? after : MAX(after, partner);
	}
	return function->spots.count
		       ? NULL
		       : vec_push(&function->spots, (struct spot){ after, body->first_line });
}

/* Some statements from @first on that all run as often, since a single one may have no code. */
static const struct token *end_of_straight_code(const struct token *first, const struct token *end)
{
	bool branches = false;
	int lines = 1;
	for (const struct token *last = first; last < end; last++) {
		branches |= is_among(last->text, "if for while switch return break continue goto");
		if (last[1].line != last->line &&
		    (branches || lines++ == ANCHOR_LINES ||
		     is_among(last[1].text, "for while do else case default }")))
			return last;
	}
	return end;
}

/*
 * Code that is replaced tells how often its place runs. Code that is inserted runs as often as the
 * statements after it, unless a loop comes or the block ends: then as the one before it.
 */
static const struct token *find_anchor(struct spot *spot, const struct tokenized_file *source,
				       const struct body *old, const struct token *next)
{
	while (next < old->end && next->line <= spot->after)
		next++;
	const struct token *first = next, *last = next;
	if (spot->tallies[OLD].tokens) {
		while (last < old->end && is_changed(source, last + 1))
			last++;
	} else {
		if (is_among(next->text, "for while do }"))
			while (first > old->at && !is_name((--first)->text))
				continue;
		while (first > old->at && first[-1].line == first->line)
			first--;
		last = end_of_straight_code(first, old->end);
	}
	spot->first_anchor = first == old->at ? old->first_line : first->line;
	spot->last_anchor = last->line;
	spot->anchor_tokens = (uint32_t)(last - first) + 1;
	return next;
}

static struct perun_error *compare_bodies(struct edited_function *function,
					  const struct tokenized_file *sources,
					  const struct body *old, const struct body *new)
{
	if (old) {
		function->name = old->name;
		function->first_line = old->first_line;
		function->last_line = old->last_line;
		function->old_tokens = (uint32_t)(old->end - old->at);
	}
	TRY(find_spots(function, new));
	TRY(tally_body(function, &sources[NEW], NEW, new));
	if (!old)
		return NULL;
	TRY(tally_body(function, &sources[OLD], OLD, old));
	const struct token *next = old->at;
	vec_for_each(spot, &function->spots)
		next = find_anchor(spot, &sources[OLD], old, next);
	vec_for_each(call, &function->calls)
		for (const struct token *token = old->at; token < old->end; token++)
			call->old_sites += span_equal(token->text, call->callee);
	return NULL;
}

static size_t count_outer_lines(const struct tokenized_file *source)
{
	size_t count = 0;
	uint32_t last = 0;
	vec_for_each(token, &source->tokens) {
		if (token->line != last && is_changed(source, token))
			count += !body_at(source, token->line);
		last = token->line;
	}
	return count;
}

static struct perun_error *read_file(const struct patch_file *file, struct edits *edits,
				     lost_vec *lost)
{
	SCOPED(tokenized_file) old_source = { 0 };
	SCOPED(tokenized_file) new_source = { 0 };
	TRY(tokenize_file(&file->versions[OLD], &old_source));
	TRY(tokenize_file(&file->versions[NEW], &new_source));
	const struct tokenized_file sources[VERSIONS] = { old_source, new_source };
	size_t removed = count_outer_lines(&old_source), added = count_outer_lines(&new_source);
	edits->outer_lines += MAX(removed, added);
	vec_for_each(body, &new_source.bodies) {
		const struct body *old = find_old_body(sources, body);
		struct edited_function function = {
			file, body->name, .fingerprint = token_fingerprint(body->at, body->end)
		};
		if (old) {
			old_source.bodies.at[old - old_source.bodies.at].kept = true;
			edits->outer_lines += token_fingerprint(old->signature, old->at) !=
					      token_fingerprint(body->signature, body->at);
		}
		if (old && token_fingerprint(old->at, old->end) == function.fingerprint)
			continue;
		TRY(vec_push(&edits->functions, function));
		TRY(compare_bodies(vec_last(&edits->functions), sources, old, body));
	}
	vec_for_each(old, &old_source.bodies)
		if (!old->kept)
			TRY(vec_push(lost,
				     (struct lost_function){
					     old->name, token_fingerprint(old->at, old->end) }));
	return NULL;
}

static bool has_moved_and_changed(const struct edited_function *function, const lost_vec *lost)
{
	bool moved = false;
	vec_for_each(old, lost) {
		if (!span_equal(old->name, function->name))
			continue;
		if (old->fingerprint == function->fingerprint)
			return false;
		moved = true;
	}
	return moved;
}

struct perun_error *edits_find(const struct patch *patch, struct edits *ret)
{
	SCOPED_VEC lost_vec lost = { 0 };
	vec_for_each(file, &patch->files)
		TRY(read_file(file, ret, &lost));
	vec_for_each(function, &ret->functions) {
		function->moved = !function->first_line && has_moved_and_changed(function, &lost);
		ret->moved += function->moved;
	}
	return NULL;
}

void edits_release(struct edits *edits)
{
	vec_for_each(function, &edits->functions) {
		vec_release(&function->spots);
		vec_release(&function->calls);
	}
	vec_release(&edits->functions);
}
