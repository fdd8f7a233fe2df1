/* What the user says about symbols. Readers pass it on to store/symbols. */
#pragma once

/** In which binaries to look up source lines and inlined functions. */
enum debug_depth {
	DEBUG_OWN, /* all but the distribution's, whose compressed debug files are slow to open */
	DEBUG_NONE,
	DEBUG_ALL,
};

/** Where the user says that symbols are. The paths may be NULL. */
struct symbol_paths {
	const char *symfs;    /* a directory that stands in for the recording machine's root */
	const char *kallsyms; /* a copy of its /proc/kallsyms */
	const char *vmlinux;
	enum debug_depth debug_depth;
};
