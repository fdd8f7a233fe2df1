/* "cc" and "c++" become clang, with our pass and runtime. All words but our options are clang's. */
#include "cli/cc.h"

#include <ctype.h>
#include <sys/mman.h>

#include "contrib/llvm/choices.h"
#include "contrib/llvm/description.h"

#define CHOICE(name, value, field, help) OPTION_IN(cc_options, name, 0, value, field, help)

static const struct option_group options = {
	"Options, also read from $PERUN_COUNT, $PERUN_SKIP_FROM and so on",
	(const struct option_spec[]){
		CHOICE("count", "LIST", count, "what to count, with commas; else blocks"),
		CHOICE("opcodes", "LIST", opcodes, "count these instructions too: fdiv,sdiv"),
		CHOICE("only", "GLOBS", only, "only in the functions that match"),
		CHOICE("only-from", "FILE", only_from, "the same, one on each line"),
		CHOICE("skip", "GLOBS", skip, "not in the functions that match"),
		CHOICE("skip-from", "FILE", skip_from, "the same, one on each line"),
		CHOICE("loops", "IDS", loops, "only where these loops of 'perun loops' are"),
		CHOICE("loops-from", "FILE", loops_from, "the same, one on each line"),
		CHOICE("clang", "PROGRAM", clang, "the compiler; else clang"),
		{ 0 },
	},
};

static void cc_options_release(struct cc_options *values)
{
	for (const struct option_spec *spec = options.options; spec->name; spec++)
		if (spec->type == OPTION_LIST)
			vec_release((char *)values + spec->offset);
}

static struct perun_error *set(struct cc_options *values, const struct option_spec *spec,
			       const char *value)
{
	void *field = (char *)values + spec->offset;
	if (spec->type == OPTION_LIST)
		return vec_push((pattern_vec *)field, value);
	*(const char **)field = value;
	return NULL;
}

static struct perun_error *read_environment(struct cc_options *values)
{
	for (const struct option_spec *spec = options.options; spec->name; spec++) {
		AUTO_FREE char *name = NULL;
		TRY(format_string(&name, "PERUN_%s", spec->name));
		for (char *at = name; *at; at++)
			*at = *at == '-' ? '_' : (char)toupper(*at);
		const char *value = getenv(name);
		if (value && *value)
			TRY(set(values, spec, value));
	}
	return NULL;
}

static const struct option_spec *own_option(const char *word)
{
	for (const struct option_spec *spec = options.options; spec->name; spec++) {
		struct span rest = span_of(word);
		if (span_drop_prefix(&rest, "--") && span_drop_prefix(&rest, spec->name) &&
		    (!rest.length || *rest.at == '='))
			return spec;
	}
	return NULL;
}

/* Ours may stand anywhere, as a build puts CFLAGS where it likes. */
static struct perun_error *sort_words(char **words, struct cc_options *values, word_vec *others)
{
	for (; *words; words++) {
		const struct option_spec *spec = own_option(*words);
		const char *equals = strchr(*words, '=');
		if (spec && !equals && !words[1])
			return fail("'%s' needs a value; see 'perun cc --help'", *words);
		TRY(spec ? set(values, spec, equals ? equals + 1 : *++words)
			 : vec_push(others, *words));
	}
	return NULL;
}

#define IS_AMONG(word, ...) span_is_among(span_of(word), (const char *const[]){ __VA_ARGS__, NULL })

enum linking {
	LINK_NOTHING,
	LINK_SHARED_RUNTIME,
	LINK_STATIC_RUNTIME,
};

/* Given a library, clang would link even when it is asked only for its version, or a header. */
static enum linking linking_of(const word_vec *words)
{
	bool has_input = false, is_static = false, takes_headers = false;
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->at[i];
		struct span text = span_of(word);
		if (IS_AMONG(word, "-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only",
			     "--precompile", "--analyze"))
			return LINK_NOTHING;
		is_static |= IS_AMONG(word, "-static", "--static", "-static-pie");
		if (span_starts(text, "-x"))
			takes_headers = span_ends(
				word[2] || i + 1 == words->count ? text : span_of(words->at[i + 1]),
				"-header");
		if (IS_AMONG(word, "-o", "-x", "-I", "-D", "-U", "-L", "-MF", "-MT", "-MQ",
			     "-include", "-isystem", "-iquote", "-idirafter", "-target",
			     "--sysroot", "-Xclang", "-mllvm", "-Xassembler", "-Xpreprocessor",
			     "-Xlinker"))
			i++;
		else if (*word != '-' || !word[1])
			has_input |= !takes_headers && !span_ends(text, ".h") &&
				     !span_ends(text, ".hh") && !span_ends(text, ".hpp");
		else
			has_input |= span_starts(text, "-l");
	}
	return !has_input ? LINK_NOTHING : is_static ? LINK_STATIC_RUNTIME : LINK_SHARED_RUNTIME;
}

static struct perun_error *pass_choices(const struct cc_options *values)
{
	SCOPED_VEC byte_vec bytes = { 0 };
	AUTO_FREE char *number = NULL;
	TRY(encode_choices(values, &bytes));
	int fd = memfd_create("perun-choices", 0);
	if (fd < 0)
		return fail("cannot hand the options to the compiler: %m");
	TRY(write_all(fd, bytes.at, bytes.count));
	TRY(format_string(&number, "%d", fd));
	/* A cache that stands in for clang would not see them. */
	return setenv(CHOICES_VARIABLE, number, true) || setenv("CCACHE_DISABLE", "1", true)
		       ? &out_of_memory
		       : NULL;
}

#define APPEND(words, ...)                                   \
	vec_append(words, ((const char *[]){ __VA_ARGS__ }), \
		   COUNT_OF(((const char *[]){ __VA_ARGS__ })))

/* What a step of a build has no use for must not warn, as warnings may be errors. */
#define QUIETLY(...) "--start-no-unused-arguments", __VA_ARGS__, "--end-no-unused-arguments"

static struct perun_error *become_clang(char **given, bool is_cxx)
{
	SCOPED(cc_options) values = { 0 };
	SCOPED(compiler) compiler = { 0 };
	SCOPED_VEC word_vec others = { 0 }, words = { 0 };
	TRY(read_environment(&values));
	TRY(sort_words(given, &values, &others));
	TRY(pass_choices(&values));
	TRY(find_compiler(values.clang, &compiler));

	AUTO_FREE char *plugin = NULL, *runtime = NULL;
	enum linking linking = linking_of(&others);
	TRY(format_string(&plugin, "-fpass-plugin=%s", compiler.pass));
	TRY(format_string(&runtime, "%s/libperun-llvm.%s", compiler.parts,
			  linking == LINK_STATIC_RUNTIME ? "a" : "so"));
	TRY(APPEND(&words, compiler.program));
	if (is_cxx)
		TRY(APPEND(&words, "--driver-mode=g++"));
	/* First, so that the build's own -g wins. */
	TRY(APPEND(&words, QUIETLY(plugin, "-gline-tables-only")));
	TRY(vec_append(&words, others.at, others.count));
	if (linking != LINK_NOTHING)
		TRY(APPEND(&words, QUIETLY("-Xlinker", runtime)));
	if (linking == LINK_SHARED_RUNTIME)
		TRY(APPEND(&words, QUIETLY("-Xlinker", "-rpath", "-Xlinker", compiler.parts)));
	TRY(vec_push(&words, NULL));
	execv(compiler.program, (char *const *)words.at);
	return fail("cannot run '%s': %m", compiler.program);
}

static struct perun_error *run_cc(char **words)
{
	return become_clang(words, false);
}

static struct perun_error *run_cxx(char **words)
{
	return become_clang(words, true);
}

#define AS_HELP(symbol, name) " " name ","
#define DESCRIPTION(example)                                                                    \
	"Run clang so that the program counts what it does under 'perun record --with llvm':\n" \
	"  " example "\n"                                                                       \
	"It can count\n " PRIMITIVES(AS_HELP) "\nand classes, which stands for loads to branches."

const struct command cc_command = {
	.name = "cc",
	.operands = "CLANG-ARGUMENT...",
	.summary = "compile C that counts its loops, blocks or paths",
	.description = DESCRIPTION("make CC='perun cc --count=paths'"),
	.groups = { &options },
	.run_words = run_cc,
};

const struct command cxx_command = {
	.name = "c++",
	.operands = "CLANG-ARGUMENT...",
	.summary = "compile C++ that counts its loops, blocks or paths",
	.description = DESCRIPTION("CC='perun cc' CXX='perun c++' cmake -B build"),
	.groups = { &options },
	.run_words = run_cxx,
};
