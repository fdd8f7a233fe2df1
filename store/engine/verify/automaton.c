#include "engine/verify/automaton.h"

enum {
	/* What does not fit is left to the window. */
	MAX_VARIABLES = 10,
	MAX_INPUTS = 64,

	MAX_STATES = 1 << 20,
	MAX_TRANSITIONS = 1 << 20,
};

struct outer_term {
	enum {
		ROLE_NONE,
		ROLE_INPUT,
		ROLE_OUTER
	} role;
	uint32_t bit; /* an input's in a letter, or an operator's among the variables */
	bool is_endless, is_positive, value;
};

void automaton_release(struct automaton *automaton)
{
	circuit_release(&automaton->circuit);
	free(automaton->terms);
	vec_release(&automaton->tables);
	vec_release(&automaton->states);
	vec_release(&automaton->transitions);
	id_table_release(&automaton->state_index);
	id_table_release(&automaton->transition_index);
}

static bool looks_ahead(const struct term *term)
{
	return (term->kind == TERM_NEXT || term->kind == TERM_UNTIL) && !term->low &&
	       term->high == UNBOUNDED;
}

/* Those that are, or lead through the automaton's operators to, an "until" without bounds. */
static void find_endless(struct automaton *automaton)
{
	struct outer_term *outer = automaton->terms;
	vec_for_each(term, &automaton->property->terms)
		if (looks_ahead(term) || term->kind == TERM_NOT || term->kind == TERM_AND ||
		    term->kind == TERM_OR)
			outer[term - automaton->property->terms.at].is_endless =
				term->kind == TERM_UNTIL || outer[term->right].is_endless ||
				(term->left != NONE && outer[term->left].is_endless);
}

static struct perun_error *assign_roles(struct automaton *automaton)
{
	const struct property *property = automaton->property;
	struct outer_term *outer = automaton->terms;
	outer[property_root(property)].role = ROLE_INPUT;
	outer[property_root(property)].is_positive = true;
	for (uint32_t id = property_root(property) + 1, inputs = 1; id-- > 0;) {
		const struct term *term = &property->terms.at[id];
		if (outer[id].role == ROLE_NONE)
			continue;
		if (term->kind == TERM_CONSTANT) {
			outer[id] = (struct outer_term){ .value = term->constant.integer };
		} else if (!outer[id].is_endless || inputs == MAX_INPUTS ||
			   (looks_ahead(term) && automaton->variables == MAX_VARIABLES)) {
			outer[id].bit = (uint32_t)automaton->circuit.outputs.count;
			TRY(circuit_add(&automaton->circuit, property, id, outer[id].is_positive));
		} else {
			outer[id].role = ROLE_OUTER;
			outer[id].bit = automaton->variables;
			if (looks_ahead(term))
				automaton->hoped_for |= (uint32_t)outer[id].is_positive
							<< automaton->variables++;
			outer[term->right].role = ROLE_INPUT;
			outer[term->right].is_positive =
				outer[id].is_positive != (term->kind == TERM_NOT);
			if (term->left == NONE)
				continue;
			outer[term->left].role = ROLE_INPUT;
			outer[term->left].is_positive = outer[id].is_positive;
			inputs++;
		}
	}
	return NULL;
}

static bool table_has(const struct automaton *automaton, uint32_t state, uint32_t row)
{
	return automaton->tables.at[state * automaton->words + row / 64] >> row % 64 & 1;
}

/* The table after the last state's becomes a state, unless there is one like it. */
static struct perun_error *find_state(struct automaton *automaton, uint32_t *ret)
{
	uint32_t added = (uint32_t)automaton->states.count;
	size_t size = automaton->words * sizeof(uint64_t);
	const uint64_t *table = &automaton->tables.at[added * automaton->words];
	uint32_t hash = hash_bytes(table, size);
	*ret = id_table_find(&automaton->state_index, hash, id,
			     !memcmp(&automaton->tables.at[id * automaton->words], table, size));
	if (*ret != NONE)
		return NULL;
	if (added == MAX_STATES)
		return fail("'%.60s' needs over %d states; split it", automaton->property->formula,
			    MAX_STATES);
	/* A table never gets less true as a variable takes the value that is hoped for. */
	uint32_t feared = ~automaton->hoped_for & ((1U << automaton->variables) - 1);
	TRY(vec_push(&automaton->states,
		     (struct automaton_state){ table_has(automaton, added, 0),
					       !table_has(automaton, added, automaton->hoped_for),
					       table_has(automaton, added, feared) }));
	return id_table_add(&automaton->state_index, hash, *ret = added);
}

static struct perun_error *blank_table(struct automaton *automaton, uint64_t **ret)
{
	automaton->tables.count = automaton->states.count * automaton->words;
	TRY(vec_resize(&automaton->tables, automaton->tables.count + automaton->words));
	*ret = &automaton->tables.at[automaton->tables.count - automaton->words];
	return NULL;
}

struct perun_error *automaton_init(struct automaton *automaton, const struct property *property)
{
	const struct term *terms = property->terms.at, *root = vec_last(&property->terms);
	*automaton = (struct automaton){ property, .last.from = NONE };
	TRY(ALLOCATE(automaton->terms, property->terms.count));
	find_endless(automaton);
	TRY(assign_roles(automaton));
	automaton->words = ((1U << automaton->variables) + 63) / 64;
	const struct term *inner = root->kind == TERM_NOT ? &terms[root->right] : root;
	automaton->is_invariant = inner != root && inner->kind == TERM_UNTIL &&
				  looks_ahead(inner) && terms[inner->left].kind == TERM_CONSTANT &&
				  terms[inner->left].constant.integer;
	uint64_t *table;
	uint32_t start;
	TRY(blank_table(automaton, &table));
	if (!automaton->is_invariant)
		return vec_push(&automaton->states, (struct automaton_state){ .is_content = true });
	/* Its "until" is the first variable. */
	for (uint32_t row = 0; row < 1U << automaton->variables; row += 2)
		table[row / 64] |= UINT64_C(1) << row % 64;
	return find_state(automaton, &start);
}

/* The variables at an event, from its letter and from the variables at the next one. */
static uint32_t step_back(struct automaton *automaton, uint64_t letter, uint32_t next)
{
	uint32_t variables = 0;
	for (size_t id = 0; id < automaton->property->terms.count; id++) {
		const struct term *term = &automaton->property->terms.at[id];
		struct outer_term *outer = &automaton->terms[id];
		if (outer->role == ROLE_INPUT)
			outer->value = letter >> outer->bit & 1;
		if (outer->role != ROLE_OUTER)
			continue;
		bool left = term->left != NONE && automaton->terms[term->left].value,
		     right = automaton->terms[term->right].value;
		bool later = next >> outer->bit & 1;
		outer->value = term->kind == TERM_NOT	 ? !right
			       : term->kind == TERM_AND	 ? left && right
			       : term->kind == TERM_OR	 ? left || right
			       : term->kind == TERM_NEXT ? later
							 : right || (left && later);
		if (looks_ahead(term))
			variables |= (uint32_t)(term->kind == TERM_NEXT ? right : outer->value)
				     << outer->bit;
	}
	return variables;
}

struct perun_error *automaton_find(struct automaton *automaton, uint32_t from, uint64_t letter)
{
	uint32_t hash = hash_pair(letter, from);
	uint32_t known = id_table_find(&automaton->transition_index, hash, id,
				       automaton->transitions.at[id].from == from &&
					       automaton->transitions.at[id].letter == letter);
	if (known != NONE) {
		automaton->last = automaton->transitions.at[known];
		return NULL;
	}
	uint64_t *table;
	TRY(blank_table(automaton, &table));
	for (uint32_t next = 0; next < 1U << automaton->variables; next++) {
		uint32_t variables = step_back(automaton, letter, next);
		bool holds = from == START_STATE
				     ? automaton->terms[property_root(automaton->property)].value
				     : table_has(automaton, from, variables);
		table[next / 64] |= (uint64_t)holds << next % 64;
	}
	struct transition found = { letter, from };
	TRY(find_state(automaton, &found.to));
	automaton->last = found;
	if (automaton->transitions.count == MAX_TRANSITIONS)
		return NULL;
	TRY(id_table_add(&automaton->transition_index, hash, automaton->transitions.count));
	return vec_push(&automaton->transitions, found);
}
