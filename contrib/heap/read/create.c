#include <fcntl.h>
#include <sys/utsname.h>
#include <sys/xattr.h>

#include "collect/shared_head.h"
#include "contrib/heap/read/reader.h"
#include "symbols/elf_file.h"

enum {
	MOST_INTERPRETERS = 4 /* as in Linux */
};

struct perun_error *ledger_create(const char *path, const char *const *command, uint32_t max_depth,
				  bool is_exact, bool is_paused)
{
	struct ledger_head head = { .shared = shared_head_of(LEDGER_MAGIC, LEDGER_VERSION),
				    .max_depth = max_depth,
				    .is_exact = is_exact,
				    .is_paused = is_paused,
				    .size = sizeof(head) };
	struct utsname here;
	if (!uname(&here)) {
		snprintf(head.machine, sizeof(head.machine), "%s", here.nodename);
		snprintf(head.kernel, sizeof(head.kernel), "%s", here.release);
	}
	TRY(shared_head_command(head.command, sizeof(head.command), command));
	return shared_head_write(path, &head, sizeof(head), head.size);
}

static const char *privilege_of(const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return NULL;
	if (status.st_mode & S_ISUID && status.st_uid != getuid())
		return "is setuid";
	if (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid())
		return "is setgid";
	return getuid() && getxattr(path, "security.capability", NULL, 0) > 0 ? "has capabilities"
									      : NULL;
}

/* NULL unless @path is a script. The caller frees it. */
static char *interpreter_of(const char *path)
{
	char start[256] = "";
	AUTO_CLOSE int fd = open_regular(path);
	if (fd < 0 || read(fd, start, sizeof(start) - 1) < 2 || !span_starts(span_of(start), "#!"))
		return NULL;
	const char *word = start + 2 + strspn(start + 2, " \t");
	return strndup(word, strcspn(word, " \t\n"));
}

struct perun_error *check_preloadable(const char *path)
{
	AUTO_FREE char *interpreter = NULL;
	char *next;
	for (int i = 0; i < MOST_INTERPRETERS && (next = interpreter_of(path)); i++) {
		free(interpreter);
		path = interpreter = next;
	}
	const char *privilege = privilege_of(path);
	if (privilege)
		return fail(
			"'%s' %s, so no library can be preloaded into it; record a plain copy of it, with --with heap or --with valgrind",
			path, privilege);
	SCOPED(elf_file) file = { 0 };
	if (!elf_file_open(path, &file))
		return NULL;
	if (file.header.e_machine != EM_X86_64 || file.header.e_ident[EI_CLASS] != ELFCLASS64)
		return fail("'%s' is no x86-64 program; use --with dhat", path);
	return elf_file_is_static(&file)
		       ? fail("'%s' is linked statically, so no library can be preloaded into it; use --with valgrind",
			      path)
		       : NULL;
}
