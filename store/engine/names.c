#include "engine/names.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$';
}

static bool starts(const char *at, const char *prefix)
{
	return !strncmp(at, prefix, strlen(prefix));
}

/** How many characters to leave out at @at, which is in @name and is no letter. */
typedef size_t name_rule(const char *name, const char *at);

static struct perun_error *apply(name_rule *rule, const char *name, byte_vec *ret)
{
	ret->count = 0;
	TRY(vec_reserve(ret, strlen(name) + 1));
	for (const char *at = name; *at;) {
		size_t skipped = is_letter(*at) ? 0 : rule(name, at);
		if (!skipped)
			ret->at[ret->count++] = *at;
		at += skipped ? skipped : 1;
	}
	ret->at[ret->count] = '\0';
	return NULL;
}

static size_t compiler_suffix(const char *at)
{
	static const char *const suffixes[] = { ".isra",   ".constprop",  ".part",
						".cold",   ".llvm",	  ".lto_priv",
						".__uniq", ".localalias", ".specialized",
						".clone" };
	if (starts(at, " [clone ."))
		return strcspn(at, "]") + !!strchr(at, ']');
	for (size_t i = 0; *at == '.' && i < COUNT_OF(suffixes); i++) {
		size_t length = strlen(suffixes[i]);
		if (starts(at, suffixes[i]) && !is_word(at[length]))
			return length + (at[length] == '.' && is_digit(at[length + 1])
						 ? 1 + strspn(at + length + 1, DIGITS)
						 : 0);
	}
	return 0;
}

/* Up to the last slash of the absolute path that starts here. */
static size_t directory(const char *name, const char *at)
{
	if (*at != '/' || (at > name && !strchr(" (:", at[-1])))
		return 0;
	size_t length = strcspn(at, " :)>");
	return (size_t)((const char *)memrchr(at, '/', length) - at) + 1;
}

/* Julia numbers its functions in the order in which it compiles them. */
static size_t julia_number(const char *name, const char *at)
{
	if (*at != '_' || !is_digit(at[1]) || at[1 + strspn(at + 1, DIGITS)])
		return 0;
	static const char *const prefixes[] = { "julia_", "jfptr_", "japi1_", "japi3_" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (starts(name, prefixes[i]) && at > name + strlen(prefixes[i]))
			return strlen(at);
	return 0;
}

static size_t of_the_build(const char *name, const char *at)
{
	if (*at == '_' && at > name && !strcmp(at, ALLOCATOR_SUFFIX))
		return strlen(at);
	if (is_word(*at))
		return julia_number(name, at);
	if (starts(at, "::h") && strspn(at + 3, HEX) == 16 && !is_word(at[19]))
		return 19;
	size_t digits = *at == '[' && at > name ? strspn(at + 1, HEX) : 0;
	if (digits >= 12 && at[digits + 1] == ']')
		return digits + 2;
	if (at == name + 3 && starts(name, "JS:") && strchr("*^~+", *at))
		return 1;
	size_t suffix = at > name ? compiler_suffix(at) : 0;
	return suffix ? suffix : directory(name, at);
}

static size_t of_numbering(const char *name, const char *at)
{
	static const char *const marks[] = { "#", "$_", "'lambda", "._omp_fn.", ".func", ":" };
	for (size_t i = 0; is_digit(*at) && i < COUNT_OF(marks); i++)
		if ((size_t)(at - name) >= strlen(marks[i]) &&
		    at[-1] == marks[i][strlen(marks[i]) - 1] &&
		    starts(at - strlen(marks[i]), marks[i]))
			return strspn(at, DIGITS);
	return of_the_build(name, at);
}

static size_t of_the_compiler(const char *name, const char *at)
{
	return at > name ? compiler_suffix(at) : 0;
}

struct perun_error *name_without_suffixes(const char *name, byte_vec *ret)
{
	return apply(of_the_compiler, name, ret);
}

struct perun_error *name_without_build(const char *name, byte_vec *ret)
{
	return apply(of_the_build, name, ret);
}

struct perun_error *name_without_numbers(const char *name, byte_vec *ret)
{
	return apply(of_numbering, name, ret);
}

struct perun_error *name_without_templates(const char *name, byte_vec *ret)
{
	ret->count = 0;
	TRY(vec_reserve(ret, strlen(name) + 1));
	size_t depth = 0;
	for (const char *at = name; *at; at++) {
		/* Those of operator<< and operator-> are no brackets; nor is Rust's "<T as Trait>".
		 */
		size_t plain = starts(at, "operator") ? 8 + strspn(at + 8, "<>=-")
			       : starts(at, "->")     ? 2
						      : 0;
		if (plain) {
			TRY(vec_append(ret, at, depth ? 0 : plain));
			at += plain - 1;
			continue;
		}
		depth -= depth && *at == '>';
		if (!depth)
			ret->at[ret->count++] = *at;
		depth += *at == '<' && (depth || (at > name && at[-1] != ':'));
	}
	if (!depth)
		return NULL;
	ret->count = 0;
	return vec_append(ret, name, strlen(name));
}

static size_t of_the_version(const char *name, const char *at)
{
	size_t hash = *at == '-' ? strspn(at + 1, HEX) : 0;
	if (hash >= 8 && !is_word(at[hash + 1]))
		return hash + 1;
	size_t separator = strchr(".-_", *at) != NULL;
	return at > name && is_digit(at[separator]) ? separator + strspn(at + separator, DIGITS)
						    : 0;
}

struct perun_error *object_without_version(const char *object, byte_vec *ret)
{
	return apply(of_the_version, object, ret);
}

struct span name_identifier(const char *name)
{
	struct span last = span_of("");
	size_t depth = 0;
	for (const char *at = name; *at && (depth || *at != '.');) {
		const char *start = at;
		while (is_word(*at))
			at++;
		if (at > start && !depth)
			last = span_between(start, at);
		if (at > start)
			continue;
		depth += *at == '<' || *at == '(' || *at == '[';
		depth -= depth && (*at == '>' || *at == ')' || *at == ']');
		at++;
	}
	return last;
}
