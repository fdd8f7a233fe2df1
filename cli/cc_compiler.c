/* Finding a clang, and the pass that was built for it. */
#include "base/child.h"
#include "cli/cc.h"
#include "cli/installation.h"

enum {
	OLDEST_LLVM = 14,
	NEWEST_LLVM = 99
};

void compiler_release(struct compiler *compiler)
{
	free(compiler->program);
	free(compiler->parts);
	free(compiler->pass);
}

/* Most tell it by where they are, which saves a start of clang for each file that is compiled. */
static uint64_t version_by_path(const char *program)
{
	AUTO_FREE char *path = realpath(program, NULL);
	struct span rest = span_of(path);
	uint64_t major;
	return span_drop_prefix(&rest, "/usr/lib/llvm-") && span_drop_suffix(&rest, "/bin/clang") &&
			       span_to_decimal(rest, &major)
		       ? major
		       : 0;
}

/* 0 if it is no clang. */
static struct perun_error *version_of(const char *program, uint64_t *ret)
{
	static const char mark[] = "clang version ";
	if ((*ret = version_by_path(program)))
		return NULL;
	SCOPED_VEC byte_vec output = { 0 };
	TRY(child_capture((const char *[]){ program, "--version", NULL }, &output));
	const char *found =
		output.count ? memmem(output.at, output.count, mark, strlen(mark)) : NULL;
	*ret = found ? strtoul(found + strlen(mark), NULL, 10) : 0;
	return NULL;
}

/* compiler->pass stays NULL if there is none for that version. */
static struct perun_error *find_pass(struct compiler *compiler, uint64_t major)
{
	AUTO_FREE char *path = NULL;
	TRY(format_string(&path, "%s/llvm-%" PRIu64 ".so", compiler->parts, major));
	free(compiler->pass);
	compiler->pass = access(path, R_OK) ? NULL : TAKE(path);
	return NULL;
}

/* Also lists the versions that have a pass, in @built. */
static struct perun_error *find_numbered(struct compiler *compiler, byte_vec *built, char **ret)
{
	for (int major = OLDEST_LLVM; major <= NEWEST_LLVM; major++) {
		TRY(find_pass(compiler, (uint64_t)major));
		if (!compiler->pass)
			continue;
		AUTO_FREE char *name = NULL, *program = NULL;
		TRY(format_string(&name, "clang-%d", major));
		TRY(vec_append(built, " or ", built->count ? strlen(" or ") : 0));
		TRY(vec_append(built, name, strlen(name)));
		TRY(find_program(name, &program));
		if (program) {
			free(*ret);
			*ret = TAKE(program);
		}
	}
	return vec_push(built, '\0');
}

static struct perun_error *explain(const char *name, const char *program, uint64_t major,
				   const char *built)
{
	if (!*built)
		return fail("this Perun was built without its compiler pass; install clang-%" PRIu64
			    ", llvm-%" PRIu64 "-dev and g++, and build it again",
			    MAX(major, OLDEST_LLVM), MAX(major, OLDEST_LLVM));
	if (!program)
		return fail("there is no '%s'; install %s, or name one with --clang", name, built);
	if (!major)
		return fail("'%s' is no clang; use %s", name, built);
	if (major < OLDEST_LLVM)
		return fail("'%s' is clang %" PRIu64 ", which is too old; use --clang with %s",
			    name, major, built);
	return fail("'%s' is clang %" PRIu64 ", for which Perun has no pass; use --clang with %s, "
		    "or install llvm-%" PRIu64 "-dev and build Perun again",
		    name, major, built, major);
}

struct perun_error *find_compiler(const char *wanted, struct compiler *ret)
{
	AUTO_FREE char *numbered = NULL;
	TRY(own_part("lib/perun", &ret->parts));
	const char *name = wanted ? wanted : "clang";
	uint64_t major = 0;
	TRY(find_program(name, &ret->program));
	if (ret->program && access(ret->program, X_OK))
		free(TAKE(ret->program));
	if (ret->program)
		TRY(version_of(ret->program, &major));
	TRY(find_pass(ret, major));
	if (ret->pass)
		return NULL;
	SCOPED_VEC byte_vec built = { 0 };
	TRY(find_numbered(ret, &built, &numbered));
	/* Another version than the user's own would be a surprise, unless there is none. */
	if (wanted || ret->program || !numbered)
		return explain(name, ret->program, major, built.at);
	ret->program = TAKE(numbered);
	TRY(version_of(ret->program, &major));
	TRY(find_pass(ret, major));
	return ret->pass ? NULL : explain(ret->program, ret->program, major, built.at);
}
