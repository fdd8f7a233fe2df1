/* What the user has asked for, and the functions that it applies to. */
#include <fnmatch.h>
#include <sys/stat.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "contrib/llvm/choices.h"
#include "contrib/llvm/pass/pass.h"

#define AS_OPCODE(name, symbol) { #name, LLVM##symbol },

static const struct {
	const char *name;
	LLVMOpcode opcode;
} opcodes[] = { OPCODES(AS_OPCODE) };

static void take_choice(struct choices *choices, char letter, const char *value)
{
	if (letter == CHOICE_PRIMITIVES)
		choices->primitives = (uint32_t)strtoul(value, NULL, 16);
	else if (letter == CHOICE_LOOP)
		push(&choices->loops, (uint32_t)strtoul(value, NULL, 16));
	else if (letter == CHOICE_ONLY)
		push(&choices->only, value);
	else if (letter == CHOICE_SKIP)
		push(&choices->skip, value);
	for (size_t i = 0; letter == CHOICE_OPCODE && i < COUNT_OF(opcodes); i++) {
		if (strcmp(opcodes[i].name, value) != 0)
			continue;
		vec_for_each(known, &choices->opcodes)
			if (*known == opcodes[i].opcode)
				return;
		push(&choices->opcode_names, value);
		push(&choices->opcodes, opcodes[i].opcode);
	}
}

void read_choices(struct choices *choices)
{
	const char *number = getenv(CHOICES_VARIABLE);
	choices->primitives = BIT(PRIMITIVE_BLOCKS);
	if (!number)
		return;
	int fd = (int)strtol(number, NULL, 10);
	struct stat status;
	if (fstat(fd, &status))
		must(fail(
			"the options did not reach the compiler: %m; name clang itself, and no wrapper, with --clang"));
	size_t size = (size_t)status.st_size;
	must(vec_resize(&choices->bytes, size + 1));
	if (pread(fd, choices->bytes.at, size, 0) != (ssize_t)size)
		must(fail("cannot read the options: %m"));
	for (const char *at = choices->bytes.at; at < choices->bytes.at + size;
	     at += strlen(at) + 1)
		take_choice(choices, *at, at + 1);
}

void choices_release(struct choices *choices)
{
	vec_release(&choices->only);
	vec_release(&choices->skip);
	vec_release(&choices->opcode_names);
	vec_release(&choices->opcodes);
	vec_release(&choices->loops);
	vec_release(&choices->bytes);
}

static bool matches(const name_vec *globs, const char *symbol, const char *readable)
{
	vec_for_each(glob, globs)
		if (!fnmatch(*glob, symbol, 0) ||
		    (readable && (!strcmp(*glob, readable) || !fnmatch(*glob, readable, 0))))
			return true;
	return false;
}

/* The loader calls these before threads have their variables. */
static bool is_resolver(const struct unit *unit, LLVMValueRef function)
{
	for (LLVMValueRef ifunc = LLVMGetFirstGlobalIFunc(unit->ir); ifunc;
	     ifunc = LLVMGetNextGlobalIFunc(ifunc)) {
		LLVMValueRef resolver = LLVMGetGlobalIFuncResolver(ifunc);
		if ((LLVMIsAConstantExpr(resolver) ? LLVMGetOperand(resolver, 0) : resolver) ==
		    function)
			return true;
	}
	return false;
}

bool is_chosen(const struct unit *unit, LLVMValueRef function)
{
	const struct choices *choices = &unit->choices;
	if (LLVMIsDeclaration(function) ||
	    LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage ||
	    function_has(function, "naked") || function_has(function, "noprofile") ||
	    is_resolver(unit, function))
		return false;
	if (!choices->only.count && !choices->skip.count)
		return true;
	const char *symbol = name_of(function).at;
	AUTO_FREE char *readable =
		span_starts(span_of(symbol), "_Z") ? cplus_demangle(symbol, DMGL_AUTO) : NULL;
	return (!choices->only.count || matches(&choices->only, symbol, readable)) &&
	       !matches(&choices->skip, symbol, readable);
}
