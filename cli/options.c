#include <getopt.h>

#include "base/nearest.h"
#include "cli/command.h"

const struct option_group common_options = {
	"Common",
	(const struct option_spec[]){
		OPTION("store", 0, "FILE", store,
		       "the store; else $PERUN_STORE, else the repository's"),
		OPTION("color", 0, "WHEN", colour, "auto, always or never"),
		{ 0 },
	},
};

const struct option_group plain_output_options = {
	"Options",
	(const struct option_spec[]){
		OUTPUT_OPTIONS,
		{ 0 },
	},
};

const struct option_group filter_options = {
	"Filters (a GLOB matches a whole name; those with one may be repeated)",
	(const struct option_spec[]){
		OPTION("thread", 0, "ID|GLOB", open.filter.threads, "only these threads"),
		OPTION("process", 0, "ID|GLOB", open.filter.processes, "only these processes"),
		OPTION("task", 0, "GLOB", open.filter.tasks, "only inside such a task or region"),
		OPTION("time", 0, "FROM..TO", time, "only this part of each run, such as 1s..2.5s"),
		STACK_FILTER_OPTIONS,
		OPTION("where", 0, "COND", open.filter.where,
		       "only where this holds; see 'perun query --help'"),
		{ 0 },
	},
};

const struct option_group symbol_options = {
	"Symbols",
	(const struct option_spec[]){
		OPTION("symfs", 0, "DIR", open.read.symbols.symfs, "look for binaries here first"),
		OPTION("kallsyms", 0, "FILE", open.read.symbols.kallsyms,
		       "a copy of the recording machine's /proc/kallsyms"),
		OPTION("vmlinux", 0, "FILE", open.read.symbols.vmlinux, "the kernel's ELF file"),
		OPTION("inline", 0, NULL, open.filter.expand_inlined,
		       "show inlined functions; read the distribution's debug files too"),
		OPTION("no-lines", 0, NULL, no_lines,
		       "do not look up source lines and inlined functions"),
		{ 0 },
	},
};

enum {
	MAX_OPTIONS = 128,
	FIRST_LONG_CODE = 256
};

struct parser {
	const struct option_spec *specs[MAX_OPTIONS];
	struct group_values *owners[MAX_OPTIONS]; /* NULL for those in struct arguments */
	struct option longs[MAX_OPTIONS + 2];
	char letters[2 * MAX_OPTIONS + 4];
	size_t count;
};

static void add_group(struct parser *parser, const struct option_group *group,
		      struct group_values *owner)
{
	char *letter = strchr(parser->letters, '\0');
	for (const struct option_spec *spec = group->options; spec->name; spec++) {
		int code = spec->letter ? spec->letter : FIRST_LONG_CODE + (int)parser->count;
		parser->specs[parser->count] = spec;
		parser->owners[parser->count] = owner;
		parser->longs[parser->count++] =
			(struct option){ spec->name, spec->type != OPTION_FLAG, NULL, code };
		if (spec->letter)
			*letter++ = spec->letter;
		if (spec->letter && spec->type != OPTION_FLAG)
			*letter++ = ':';
	}
}

static struct perun_error *prepare(struct parser *parser, const struct command *command,
				   struct arguments *arguments)
{
	stpcpy(parser->letters, command->runs_program ? "+:h" : ":h");
	for (size_t i = 0; command->own_options && command->own_options(i); i++) {
		const struct own_options *options = command->own_options(i);
		TRY(vec_push(&arguments->groups, (struct group_values){ .options = options }));
		if (!(vec_last(&arguments->groups)->values = allocate_zeroed(1, options->size)))
			return &out_of_memory;
	}
	vec_for_each(owner, &arguments->groups)
		add_group(parser, &owner->options->group, owner);
	for (size_t i = 0; i < COUNT_OF(command->groups) && command->groups[i]; i++)
		add_group(parser, command->groups[i], NULL);
	parser->longs[parser->count] = (struct option){ "help", no_argument, NULL, 'h' };
	return NULL;
}

static struct perun_error *set(struct arguments *arguments, struct group_values *owner,
			       const struct option_spec *spec)
{
	void *field = (char *)(owner ? owner->values : arguments) + spec->offset;
	if (owner)
		owner->given = spec->name;
	if (spec->type == OPTION_LIST)
		return vec_push((pattern_vec *)field, optarg);
	if (spec->type == OPTION_TEXT)
		*(const char **)field = optarg;
	else
		*(bool *)field = true;
	return NULL;
}

/* getopt takes any unique prefix of a name, which a later option would take from a script. */
static bool is_abbreviated(const struct option_spec *spec, char **argv)
{
	const char *word = argv[optind - (optarg && optarg == argv[optind - 1] ? 2 : 1)];
	return strcspn(word + 2, "=") != strlen(spec->name);
}

static struct perun_error *unknown_option(const struct command *command, const char *word)
{
	struct span name = { word, strcspn(word, "=") };
	struct nearest nearest = { name };
	for (size_t i = 0; nth_group(command, i); i++) {
		for (const struct option_spec *spec = nth_group(command, i)->options; spec->name;
		     spec++) {
			char spelled[64];
			snprintf(spelled, sizeof(spelled), "--%s", spec->name);
			nearest_offer(&nearest, spelled);
		}
	}
	/* The dashes would make all short names seem alike. */
	span_drop_prefix(&nearest.wanted, "--");
	return fail("unknown option '%s'; %ssee 'perun %s --help'", word,
		    nearest_guess(&nearest).text, command->name);
}

static struct perun_error *check_values(const struct command *command, struct arguments *arguments)
{
	const char *symfs = arguments->open.read.symbols.symfs, *colour = arguments->colour;
	if (symfs && access(symfs, X_OK))
		return fail("cannot use --symfs '%s': %m", symfs);
	const char *kallsyms = arguments->open.read.symbols.kallsyms;
	if (kallsyms && access(kallsyms, R_OK))
		return fail("cannot use --kallsyms '%s': %m", kallsyms);
	if (colour && strcmp(colour, "auto") != 0 && strcmp(colour, "always") != 0 &&
	    strcmp(colour, "never") != 0)
		return fail("--color is auto, always or never, not '%s'", colour);
	if (arguments->no_lines && arguments->open.filter.expand_inlined)
		return fail("choose one of --inline and --no-lines");
	arguments->open.read.symbols.debug_depth = arguments->open.filter.expand_inlined ? DEBUG_ALL
						   : arguments->no_lines || command->needs_no_lines
							   ? DEBUG_NONE
							   : DEBUG_OWN;
	arguments->open.filter.metric = arguments->metric;
	size_t from_stdin = 0;
	for (size_t i = 0; !command->runs_program && i < arguments->operand_count; i++)
		from_stdin += !strcmp(arguments->operands[i], "-");
	if (from_stdin > 1)
		return fail("standard input can be read only once; give the others as files");
	return arguments->time ? filter_set_time(&arguments->open.filter, arguments->time) : NULL;
}

struct perun_error *parse_arguments(const struct command *command, int argc, char **argv,
				    struct arguments *arguments, bool *wants_help)
{
	struct parser parser = { 0 };
	TRY(prepare(&parser, command, arguments));
	opterr = 0;
	for (int code, by_name = -1;
	     (code = getopt_long(argc, argv, parser.letters, parser.longs, &by_name)) != -1;
	     by_name = -1) {
		size_t index = 0;
		while (index < parser.count && parser.longs[index].val != code)
			index++;
		if ((*wants_help = code == 'h'))
			return NULL;
		if (code == ':')
			return fail("'%s' needs a value; see 'perun %s --help'", argv[optind - 1],
				    command->name);
		if (code == '?' && optopt && span_starts(span_of(argv[optind - 1]), "--") &&
		    strchr(argv[optind - 1], '='))
			return fail("'%s': that option takes no value", argv[optind - 1]);
		char letter[] = { '-', (char)optopt, 0 };
		if (index == parser.count)
			return unknown_option(
				command, optopt > ' ' && optopt < 127 ? letter : argv[optind - 1]);
		if (by_name >= 0 && is_abbreviated(parser.specs[index], argv))
			return fail("write option '--%s' in full", parser.specs[index]->name);
		TRY(set(arguments, parser.owners[index], parser.specs[index]));
	}
	arguments->operands = argv + optind;
	arguments->operand_count = (size_t)(argc - optind);
	if (arguments->operand_count < command->min_operands ||
	    arguments->operand_count > command->max_operands)
		return fail("too %s arguments; use 'perun %s [OPTION...]%s%s'",
			    arguments->operand_count < command->min_operands ? "few" : "many",
			    command->name, *command->operands ? " " : "", command->operands);
	return check_values(command, arguments);
}

const struct group_values *values_of(const struct arguments *arguments,
				     const struct own_options *options)
{
	const struct group_values *found = arguments->groups.at;
	while (found->options != options)
		found++;
	return found;
}

void arguments_release(struct arguments *arguments)
{
	filter_release(&arguments->open.filter);
	vec_release(&arguments->labels);
	vec_release(&arguments->annotate.sources.prefix_maps);
	vec_release(&arguments->annotate.sources.directories);
	vec_release(&arguments->figures);
	vec_release(&arguments->events);
	vec_for_each(owner, &arguments->groups) {
		for (const struct option_spec *spec = owner->options->group.options; spec->name;
		     spec++)
			if (owner->values && spec->type == OPTION_LIST)
				vec_release((char *)owner->values + spec->offset);
		free(owner->values);
	}
	vec_release(&arguments->groups);
}

static void print_group(const struct option_group *group)
{
	enum {
		HELP_COLUMN = 26
	};
	printf("\n%s:\n", group->title);
	for (const struct option_spec *spec = group->options; spec->name; spec++) {
		int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
		width += printf("--%s %s", spec->name, spec->value ? spec->value : "");
		printf("%*s%s\n", MAX(HELP_COLUMN - width, 1), "", spec->help);
	}
}

void print_command_help(const struct command *command)
{
	printf("usage: perun %s [OPTION...] %s\n\n%s\n", command->name, command->operands,
	       command->description);
	for (const struct command *inner = command->subcommands; inner && inner->name; inner++)
		printf("%s  %-8s %s\n", inner == command->subcommands ? "\nCommands:\n" : "",
		       last_word(inner), inner->summary);
	for (size_t i = 0; nth_group(command, i); i++)
		print_group(nth_group(command, i));
}
