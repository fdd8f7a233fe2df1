#include "engine/definitions.h"

const char *const source_endings[] = { ".c",  ".h",   ".cc",  ".cpp", ".cxx", ".c++", ".C",
				       ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tcc" };

bool is_source_file(const char *path)
{
	for (size_t i = 0; i < SOURCE_ENDINGS; i++)
		if (span_ends(span_of(path), source_endings[i]))
			return true;
	return false;
}

static bool is_word_character(char c)
{
	return is_digit(c) || c == '_' || (c & 0x80) || is_letter(c);
}

static size_t length_through(struct span text, size_t from, const char *end)
{
	const char *found = memmem(text.at + from, text.length - from, end, strlen(end));
	return found ? (size_t)(found - text.at) + strlen(end) : text.length;
}

/* Up to and with @end, or the end of the line. A backslash escapes either. */
static size_t escaped_length(struct span text, char end)
{
	size_t length = 1;
	while (length < text.length && text.at[length] != end && text.at[length] != '\n')
		length += text.at[length] != '\\'			   ? 1
			  : span_starts(span_from(text, length), "\\\r\n") ? 3
									   : 2;
	return MIN(length + 1, text.length);
}

static size_t token_length(struct span text)
{
	char first = *text.at;
	if (first == '#' || first == '"' || first == '\'')
		return escaped_length(text, first == '#' ? '\n' : first);
	if (span_starts(text, "::"))
		return 2;
	if (span_starts(text, "R\"("))
		return length_through(text, 3, ")\"");
	size_t length = 1;
	while (is_word_character(first) && length < text.length &&
	       (is_word_character(text.at[length]) || (is_digit(first) && text.at[length] == '\'')))
		length++;
	return length;
}

struct span next_source_token(struct span *source)
{
	while (source->length) {
		size_t skipped = (unsigned char)*source->at <= ' ' ? 1
				 : span_starts(*source, "//")	   ? escaped_length(*source, '\n')
				 : span_starts(*source, "/*") ? length_through(*source, 2, "*/")
							      : 0;
		if (!skipped)
			break;
		*source = span_from(*source, skipped);
	}
	struct span token = { source->at, source->length ? token_length(*source) : 0 };
	*source = span_from(*source, token.length);
	return token;
}

/* Take what comes before the bracket that closes one just read, and that bracket. */
static struct span take_bracketed(struct span *source, char open, char close)
{
	const char *start = source->at;
	size_t depth = 1, depth_at_if = 1;
	for (struct span token; (token = next_source_token(source)).length;) {
		depth += *token.at == open;
		if (*token.at == close && !--depth)
			return span_between(start, token.at);
		if (!span_drop_prefix(&token, "#"))
			continue;
		/* Each branch of a conditional may open the same block. */
		if (span_starts(span_trim(token), "if"))
			depth_at_if = depth;
		else if (span_starts(span_trim(token), "el"))
			depth = depth_at_if;
	}
	return span_between(start, source->at);
}

static bool can_name_function(struct span word)
{
	static const char *const others[] = {
		"__attribute__", "__declspec", "alignas", "catch",  "decltype", "for",	 "if",
		"noexcept",	 "requires",   "sizeof",  "switch", "throw",	"while",
	};
	if (!word.length || !is_word_character(*word.at))
		return false;
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (span_is(word, others[i]))
			return false;
	return true;
}

/** What has been read of a declaration. */
struct declaration {
	struct span name, last, before_last;
	bool settled; /* nothing before the body can change the name */
	bool nameless;
};

static void read_parentheses(struct declaration *so_far, struct span *source)
{
	/* Right after the parameters comes an annotation, such as __acquires(lock). */
	bool annotates = so_far->name.length && span_is(so_far->before_last, ")");
	if (!so_far->settled && !annotates && can_name_function(so_far->last)) {
		so_far->name = so_far->last;
		so_far->nameless = span_is(so_far->before_last, "~");
	}
	take_bracketed(source, '(', ')');
}

struct perun_error *find_definitions(struct span source, definition_vec *ret)
{
	const struct declaration empty = { .last = span_of(""), .before_last = span_of("") };
	struct declaration so_far = empty;
	for (struct span token; (token = next_source_token(&source)).length;) {
		char sign = *token.at;
		if (sign == '#')
			continue;
		if (sign == '(') {
			read_parentheses(&so_far, &source);
			token = span_of(")");
		} else if (span_is(token, "operator")) {
			so_far.name = token;
			so_far.settled = so_far.nameless = true;
		} else if (span_is(token, ":") && span_is(so_far.last, ")")) {
			so_far.settled = true;
		} else if (sign == '{' && so_far.name.length) {
			struct span body = take_bracketed(&source, '{', '}');
			bool initialises_member = so_far.settled && !so_far.nameless &&
						  is_word_character(*so_far.last.at);
			token = span_of(")");
			if (!initialises_member && !so_far.nameless)
				TRY(vec_push(ret, (struct definition){ so_far.name, body }));
			if (!initialises_member)
				so_far = empty;
		} else if (strchr(";{}", sign) || (sign == '=' && !so_far.settled) ||
			   span_is(token, "namespace") || span_is(token, "class")) {
			so_far = empty;
		}
		so_far.before_last = so_far.last;
		so_far.last = token;
	}
	return NULL;
}
