#include <fcntl.h>
#include <locale.h>
#include <signal.h>

#include "base/nearest.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/redirection.h"
#include "views/messages.h"

static void print_help(FILE *out)
{
	fputs("usage: perun COMMAND [OPTION...] [ARGUMENT...]\n\n"
	      "Perun tells what got slower, and by how much.\n\n",
	      out);
	for (size_t i = 0; commands[i]; i++)
		fprintf(out, "  %-12s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nTo begin:\n" FIRST_STEPS "\n'perun COMMAND --help' has the options.\n", out);
}

static struct perun_error *find_command(const char *name, const struct command **ret)
{
	struct nearest nearest = { span_of(name) };
	for (size_t i = 0; commands[i]; i++) {
		*ret = commands[i];
		if (!strcmp(commands[i]->name, name))
			return NULL;
		nearest_offer(&nearest, commands[i]->name);
	}
	return fail("%s '%s'; %ssee 'perun --help'",
		    *name == '-' ? "a command must go with" : "unknown command", name,
		    nearest_guess(&nearest).text);
}

/* Leaves *@command as it is if its help is asked for. */
static struct perun_error *find_subcommand(const char *word, const struct command **command)
{
	const struct command *outer = *command;
	if (!word || !strcmp(word, "--help") || !strcmp(word, "-h"))
		return NULL;
	struct nearest nearest = { span_of(word) };
	for (*command = outer->subcommands; (*command)->name; ++*command) {
		if (!strcmp(last_word(*command), word))
			return NULL;
		nearest_offer(&nearest, last_word(*command));
	}
	return fail("unknown command '%s %s'; %ssee 'perun %s --help'", outer->name, word,
		    nearest_guess(&nearest).text, outer->name);
}

/* Like git's, the options that all commands take may come before the command. */
static void move_command_first(int argc, char **argv)
{
	int at = 0;
	while (at < argc && (span_starts(span_of(argv[at]), "--store") ||
			     span_starts(span_of(argv[at]), "--color")))
		at += strchr(argv[at], '=') ? 1 : 2;
	if (at >= argc)
		return;
	char *command = argv[at];
	memmove(argv + 1, argv, (size_t)at * sizeof(*argv));
	argv[0] = command;
}

static struct perun_error *run(int argc, char **argv, int *status)
{
	move_command_first(argc, argv);
	bool wants_help =
		!strcmp(argv[0], "help") || !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h");
	if (wants_help && argc == 1) {
		print_help(stdout);
		return NULL;
	}
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "version")) {
		printf("perun %s\n", perun_version());
		return NULL;
	}
	const struct command *command;
	SCOPED(arguments) arguments = { .open.read.progress = console_progress() };
	TRY(find_command(argv[wants_help], &command));
	if (command->subcommands) {
		char **rest = argv + wants_help + 1;
		move_command_first(argc - wants_help - 1, rest);
		TRY(find_subcommand(*rest, &command));
		if (command->subcommands && !*rest && !wants_help)
			return fail("give a command; see 'perun %s --help'", command->name);
		wants_help |= command->subcommands != NULL;
		argc--;
		argv++;
	}
	if (command->run_words && !wants_help) {
		if (argc != 2 || (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0))
			return command->run_words(argv + 1);
		wants_help = true;
	}
	if (!wants_help)
		TRY(parse_arguments(command, argc, argv, &arguments, &wants_help));
	if (wants_help) {
		print_command_help(command);
		return NULL;
	}
	AUTO(perun_store) *store = NULL;
	TRY(perun_store_open(arguments.store, &store));
	if (arguments.result_file && strcmp(arguments.result_file, "-") != 0)
		return run_into_file(command, &arguments, store, status);
	return command->run(&arguments, store, status);
}

static void ignore(int signal)
{
	(void)signal;
}

static void prepare_process(void)
{
	/* Or the store could be opened as standard output. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY);
	/* For the width of names. Numbers keep their points and commas. */
	setlocale(LC_CTYPE, "");
	/* Whole lines, also when several imports share a terminal. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	/* A file size limit then fails the write. Unlike SIG_IGN, children do not inherit this. */
	signal(SIGXFSZ, ignore);
	signal(SIGCHLD, SIG_DFL);
}

int main(int argc, char **argv)
{
	prepare_process();
	if (argc < 2) {
		print_help(stderr);
		return EXIT_ERROR;
	}
	int status = EXIT_FINE;
	AUTO(perun_error) *error = run(argc - 1, argv + 1, &status);
	if (!error && (fflush(stdout) || ferror(stdout)))
		error = fail("cannot write the output: %m");
	console_clear_progress();
	if (error)
		print_error(stderr, error);
	return error ? EXIT_ERROR : status;
}
