#include "formats/valgrind_names.h"

static const char *find(struct span text, const char *part)
{
	return memmem(text.at, text.length, part, strlen(part));
}

static struct span up_to(struct span text, const char *part)
{
	const char *at = find(text, part);
	return at && at > text.at ? span_between(text.at, at) : text;
}

/* False, leaving @name as it is, unless it ends in a list of parameters. */
static bool drop_parameters(struct span *name)
{
	struct span rest = *name;
	while (span_drop_suffix(&rest, " const") || span_drop_suffix(&rest, " volatile") ||
	       span_drop_suffix(&rest, " &") || span_drop_suffix(&rest, " &&"))
		;
	size_t depth = 0;
	for (size_t i = span_ends(rest, ")") ? rest.length : 0; i-- > 1;) {
		depth += rest.at[i] == ')';
		if (rest.at[i] != '(' || --depth)
			continue;
		rest.length = i;
		/* An inlined function is named without parameters. */
		if (span_is(rest, "operator") || span_ends(rest, "::operator"))
			return false;
		*name = rest;
		return true;
	}
	return false;
}

/* Only templates have one. It ends at the last space that no bracket or operator holds. */
static struct span without_return_type(struct span name)
{
	size_t start = 0, depth = 0;
	for (size_t i = 0; i < name.length; i++) {
		char c = name.at[i];
		if (!depth && span_starts(span_from(name, i), "operator") &&
		    (i == start || name.at[i - 1] == ':') && i + 8 < name.length &&
		    strchr(" <>=!+-*/%^&|~,([\"", name.at[i + 8]))
			break;
		depth += c == '<' || c == '(' || c == '{' || c == '[';
		depth -= depth && (c == '>' || c == ')' || c == '}' || c == ']') &&
			 !(c == '>' && name.at[i - 1] == '-');
		if (c == ' ' && !depth && !span_starts(span_from(name, i), " const::"))
			start = i + 1;
	}
	return span_from(name, start);
}

struct span valgrind_function_name(struct span name)
{
	enum {
		RUST_HASH = sizeof("::h0123456789abcdef") - 1
	};
	name = up_to(span_ends(name, "@plt") ? name : up_to(name, "@"), " [clone .");
	if (name.length > RUST_HASH) {
		struct span hash = span_from(name, name.length - RUST_HASH);
		if (span_drop_prefix(&hash, "::h") && span_consists_of(hash, "0123456789abcdef"))
			return (struct span){ name.at, name.length - RUST_HASH };
	}
	/* perf's demangler keeps the parameters of a thunk. */
	if (find(name, " thunk to ") || !drop_parameters(&name))
		return name;
	return span_ends(name, ">") ? without_return_type(name) : name;
}
