/* One version of a patched file as tokens, and the bodies of the functions among them. */
#pragma once

#include "learn/patch.h"

struct token {
	struct span text;
	uint32_t line;
};

/** The tokens of a function's body, and the lines of its braces. */
struct body {
	struct span name;
	const struct token *at, *end;
	uint32_t first_line, last_line;
	const struct token *signature; /* the first token on the line of its name */
	bool kept;		       /* an old one has a new version */
};

struct tokenized_file {
	const struct file_version *version;
	VEC(struct token) tokens;
	VEC(struct body) bodies;
};

struct perun_error *tokenize_file(const struct file_version *version,
				  struct tokenized_file *ret) MUST_CHECK;
void tokenized_file_release(struct tokenized_file *source);

static inline bool is_name(struct span token)
{
	return *token.at == '_' || is_letter(*token.at);
}

static inline bool is_changed(const struct tokenized_file *source, const struct token *token)
{
	return !partner_of(source->version, token->line);
}

/** NULL if @line is in none. */
const struct body *body_at(const struct tokenized_file *source, uint32_t line);

/** What the new @body was before, or NULL. @sources has both versions. */
const struct body *find_old_body(const struct tokenized_file *sources, const struct body *body);

uint64_t token_fingerprint(const struct token *at, const struct token *end);
