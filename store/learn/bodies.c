#include "learn/bodies.h"

#include "base/id_table.h"
#include "engine/definitions.h"

void tokenized_file_release(struct tokenized_file *source)
{
	vec_release(&source->tokens);
	vec_release(&source->bodies);
}

struct perun_error *tokenize_file(const struct file_version *version, struct tokenized_file *ret)
{
	ret->version = version;
	if (!version->text.count)
		return NULL;
	struct span text = { version->text.at, version->text.count }, rest = text;
	const char *counted = text.at;
	uint32_t line = 1;
	for (struct span token; (token = next_source_token(&rest)).length;) {
		for (; counted < token.at; counted++)
			line += *counted == '\n';
		/* A directive is a token on each of its lines, so that a change to any is seen. */
		for (const char *end; (end = memchr(token.at, '\n', token.length - 1)); line++) {
			TRY(vec_push(&ret->tokens,
				     (struct token){ span_between(token.at, end + 1), line }));
			token = span_between(counted = end + 1, span_end(token));
		}
		TRY(vec_push(&ret->tokens, (struct token){ token, line }));
	}
	SCOPED_VEC definition_vec definitions = { 0 };
	TRY(find_definitions(text, &definitions));
	const struct token *at = ret->tokens.at;
	vec_for_each(definition, &definitions) {
		const struct token *end = vec_last(&ret->tokens);
		while (at < end && at->text.at < definition->name.at)
			at++;
		struct body body = { definition->name, .first_line = at->line, .signature = at };
		while (body.signature > ret->tokens.at && body.signature[-1].line == at->line &&
		       !strchr(";{}", *body.signature[-1].text.at))
			body.signature--;
		while (at < end && at->text.at < definition->body.at)
			at++;
		for (body.at = at; at < end && at->text.at < span_end(definition->body);)
			at++;
		body.end = at;
		body.last_line = at->line;
		TRY(vec_push(&ret->bodies, body));
	}
	return NULL;
}

const struct body *body_at(const struct tokenized_file *source, uint32_t line)
{
	size_t before = vec_upper_bound(&source->bodies, first_line, line);
	const struct body *body = before ? &source->bodies.at[before - 1] : NULL;
	return body && line <= body->last_line ? body : NULL;
}

/* Unchanged lines come first, as a name may be defined twice, under #if, or may have changed. */
const struct body *find_old_body(const struct tokenized_file *sources, const struct body *body)
{
	const struct body *sharing = NULL;
	for (const struct token *token = body->at; token < body->end; token++) {
		uint32_t line =
			is_name(token->text) ? partner_of(sources[NEW].version, token->line) : 0;
		const struct body *old = line ? body_at(&sources[OLD], line) : NULL;
		if (old && span_equal(old->name, body->name))
			return old;
		sharing = sharing ? sharing : old;
	}
	vec_for_each(old, &sources[OLD].bodies)
		if (span_equal(old->name, body->name))
			return old;
	/* If that one is still there, the lines are only alike. */
	vec_for_each(new, &sources[NEW].bodies)
		if (sharing && span_equal(new->name, sharing->name))
			return NULL;
	return sharing;
}

uint64_t token_fingerprint(const struct token *at, const struct token *end)
{
	uint64_t hash = 0;
	for (; at < end; at++)
		hash = XXH3_64bits_withSeed(at->text.at, at->text.length, hash);
	return hash;
}
