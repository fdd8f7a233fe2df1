/* Man pages, from the tables that --help is made of. */
#include "cli/command.h"

/* Without these escapes, troff sets hyphens and quotes that a shell does not take. */
static void write_text(FILE *out, struct span text)
{
	static const char *const escapes[128] = {
		['\\'] = "\\e",	 ['-'] = "\\-",	  ['\''] = "\\(aq", ['"'] = "\\(dq",
		['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
	};
	fputs("\\&", out);
	for (size_t i = 0; i < text.length; i++) {
		unsigned char byte = (unsigned char)text.at[i];
		if (byte < COUNT_OF(escapes) && escapes[byte])
			fputs(escapes[byte], out);
		else
			fputc(byte, out);
	}
}

static void write_between(FILE *out, const char *before, const char *text, const char *after)
{
	fputs(before, out);
	write_text(out, span_of(text));
	fputs(after, out);
}

/* A paragraph with a run of blanks is a table or an example, and keeps its lines. */
static void write_description(FILE *out, const char *text)
{
	while (*text) {
		const char *end = strstr(text, "\n\n") ?: strchr(text, '\0');
		bool keeps_lines = memmem(text, (size_t)(end - text), "  ", 2);
		fputs(keeps_lines ? ".PP\n.nf\n" : ".PP\n", out);
		while (text < end) {
			size_t length = strcspn(text, "\n");
			write_text(out, (struct span){ text, length });
			fputc('\n', out);
			text += length + (text[length] != '\0');
		}
		fputs(keeps_lines ? ".fi\n" : "", out);
		text += strspn(text, "\n");
	}
}

static void write_page_name(FILE *out, const struct command *command)
{
	fputs(command ? "perun\\-" : "perun", out);
	for (const char *at = command ? command->name : ""; *at; at++)
		fprintf(out, *at == ' ' ? "\\-" : "%c", *at);
}

static void write_head(FILE *out, const struct command *command, const char *summary)
{
	fputs(".TH ", out);
	write_page_name(out, command);
	fprintf(out, " 1 \"\" \"Perun %s\" \"Perun Manual\"\n.nh\n.ad l\n.SH NAME\n",
		perun_version());
	write_page_name(out, command);
	write_between(out, " \\- ", summary, "\n.SH SYNOPSIS\n");
}

static void write_reference(FILE *out, const struct command *command)
{
	fputs(".TP\n.BR ", out);
	write_page_name(out, command);
	write_between(out, " (1)\n", command->summary, "\n");
}

static void write_group(FILE *out, const struct option_group *group, bool is_first)
{
	if (strcmp(group->title, "Options") != 0 || !is_first)
		write_between(out, ".SS ", group->title, "\n");
	for (const struct option_spec *spec = group->options; spec->name; spec++) {
		fputs(".TP\n", out);
		if (spec->letter)
			fprintf(out, "\\fB\\-%c\\fR, ", spec->letter);
		write_between(out, "\\fB\\-\\-", spec->name, "\\fR");
		if (spec->value)
			write_between(out, " \\fI", spec->value, "\\fR");
		write_between(out, "\n", spec->help, "\n");
	}
}

static void write_command(FILE *out, const struct command *command)
{
	write_head(out, command, command->summary);
	write_between(out, "\\fBperun ", command->name, "\\fR [OPTION...] ");
	write_between(out, "", command->operands, "\n.SH DESCRIPTION\n");
	write_description(out, command->description);
	fputs(command->subcommands ? ".SH COMMANDS\n" : "", out);
	for (const struct command *inner = command->subcommands; inner && inner->name; inner++)
		write_reference(out, inner);
	fputs(nth_group(command, 0) ? ".SH OPTIONS\n" : "", out);
	for (size_t i = 0; nth_group(command, i); i++)
		write_group(out, nth_group(command, i), !i);
	fputs(".SH SEE ALSO\n.BR perun (1),\nwhich has the exit statuses and names the full manual\n",
	      out);
}

static void write_overview(FILE *out)
{
	write_head(out, NULL, "tell what got slower, by how much, and why");
	fputs("\\fBperun\\fR COMMAND [OPTION...] [ARGUMENT...]\n.SH DESCRIPTION\n", out);
	write_description(out, "Perun keeps the profiles of C, C++ and kernel code in one SQLite\n"
			       "file, and compares them. To begin:\n\n" FIRST_STEPS);
	fputs(".SH COMMANDS\n", out);
	for (size_t i = 0; commands[i]; i++)
		write_reference(out, commands[i]);
	fputs(".SH EXIT STATUS\n"
	      ".TP\n0\nsuccess\n"
	      ".TP\n1\na regression, or a violated property\n"
	      ".TP\n2\nan error\n"
	      ".TP\n3\nthe data cannot decide\n"
	      ".PP\nA command that records passes on the status of a program that fails.\n"
	      ".SH ENVIRONMENT\n"
	      ".TP\n.B PERUN_STORE\nthe store, in place of the repository's\n"
	      ".TP\n.BR PERUN_FLEET_URL \", \" PERUN_FLEET_FILE\n"
	      "the addresses of a fleet, or a file that has them\n"
	      ".TP\n.B NO_COLOR\nturns colours off\n"
	      ".TP\n.B TMPDIR\nwhere recordings lie until they are stored\n"
	      ".SH FILES\n"
	      ".TP\n.I .git/perun/profiles.db\nthe store of a git repository and its worktrees\n"
	      ".TP\n.I .perun/profiles.db\nthe store outside of one\n"
	      ".SH SEE ALSO\n"
	      "The full manual is in\n.I share/doc/perun\nbelow the prefix of the installation; begin with\n"
	      ".IR README.md .\n"
	      ".PP\n.BR perf (1),\n.BR valgrind (1),\n.BR gdb (1)\n",
	      out);
}

static struct perun_error *save_page(const char *directory, const struct command *command)
{
	AUTO_FREE char *path = NULL;
	TRY(format_string(&path, "%s/perun%s%s.1", directory, command ? "-" : "",
			  command ? command->name : ""));
	for (char *at = path + strlen(directory); (at = strchr(at, ' '));)
		*at = '-';
	FILE *out = fopen(path, "we");
	if (!out)
		return fail("cannot write '%s': %m", path);
	if (command)
		write_command(out, command);
	else
		write_overview(out);
	bool failed = ferror(out);
	return fclose(out) || failed ? fail("cannot write '%s': %m", path) : NULL;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)store;
	(void)status;
	for (size_t i = 0; nth_command(i); i++)
		TRY(save_page(arguments->operands[0], nth_command(i)));
	return save_page(arguments->operands[0], NULL);
}

const struct command manual_command = {
	.name = "manual",
	.operands = "DIRECTORY",
	.summary = "write the man pages",
	.description =
		"Write perun.1, and a page for each command, into DIRECTORY. 'make install' does so.",
	.min_operands = 1,
	.max_operands = 1,
	.groups = { &common_options },
	.run = run,
};
