#pragma once

/** Where the user says that symbols are. All may be NULL. */
struct symbol_paths {
	const char *symfs;    /* a directory that stands in for the recording machine's root */
	const char *kallsyms; /* a copy of its /proc/kallsyms */
	const char *vmlinux;
};
