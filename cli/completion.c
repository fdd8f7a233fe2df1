/* Shell completion, from the tables that --help is made of. The scripts only ask for candidates. */
#include <ctype.h>

#include "cli/command.h"

static const char bash_script[] =
	"_perun() {\n"
	"\tmapfile -t COMPREPLY < <(\"${1/#\\~\\//$HOME/}\" completion next \\\n"
	"\t\t\"${COMP_WORDS[@]:1:COMP_CWORD-1}\" \"$2\" 2>/dev/null)\n"
	"\tCOMPREPLY=(\"${COMPREPLY[@]%%:*}\")\n"
	"}\n"
	"complete -o bashdefault -o default -F _perun perun\n";

static const char zsh_script[] =
	"#compdef perun\n"
	"_perun() {\n"
	"\tlocal -a found\n"
	"\tfound=(${(f)\"$(${~words[1]} completion next \"${(@Q)words[2,CURRENT-1]}\" \"$PREFIX\" 2>/dev/null)\"})\n"
	"\t_describe perun found || _files\n"
	"}\n"
	"if [[ $funcstack[1] == _perun ]]; then _perun; else compdef _perun perun; fi\n";

/** A command line, up to the word under the cursor. */
struct typed {
	const struct command *command;
	const char *store, *word;
	const struct option_spec *option; /* whose value comes next */
	bool wants_program;
};

static void offer(const struct typed *typed, const char *dashes, const char *name, const char *help)
{
	char candidate[256];
	if ((size_t)snprintf(candidate, sizeof(candidate), "%s%s", dashes, name) <
		    sizeof(candidate) &&
	    span_starts(span_of(candidate), typed->word))
		printf("%s:%s\n", candidate, help);
}

/* Whether @command is one that can follow @outer, which is NULL for "perun" itself. */
static bool follows(const struct command *outer, const struct command *command)
{
	size_t length = (size_t)(last_word(command) - command->name);
	return outer ? length == strlen(outer->name) + 1 &&
			       span_starts(span_of(command->name), outer->name)
		     : !length;
}

static const struct option_spec *option_with_value(const struct command *command, const char *word)
{
	const struct option_group *group =
		command && !command->subcommands ? nth_group(command, 0) : &common_options;
	for (size_t i = 1; group; group = command ? nth_group(command, i++) : NULL)
		for (const struct option_spec *spec = group->options; spec->name; spec++)
			if (word[1] == '-' ? !strcmp(word + 2, spec->name)
					   : word[1] && word[1] == spec->letter && !word[2])
				return spec->type != OPTION_FLAG ? spec : NULL;
	return NULL;
}

static void read_word(struct typed *typed, const char *word, const char *before)
{
	if (typed->option) {
		/* bash makes three words of --store=FILE. */
		typed->option = strcmp(word, "=") ? NULL : typed->option;
		if (!strcmp(before, "--store"))
			typed->store = word;
	} else if (span_starts(span_of(word), "--store=")) {
		typed->store = strchr(word, '=') + 1;
	} else if (!strcmp(word, "--")) {
		typed->wants_program = true;
	} else if (*word == '-') {
		typed->option = option_with_value(typed->command, word);
	} else if (typed->command && !typed->command->subcommands) {
		typed->wants_program |= typed->command->runs_program;
	} else {
		for (size_t i = 0; nth_command(i); i++)
			if (follows(typed->command, nth_command(i)) &&
			    !strcmp(last_word(nth_command(i)), word)) {
				typed->command = nth_command(i);
				break;
			}
	}
}

/* Names are untrusted, and bash puts a candidate on the line unquoted. */
static bool is_plain(const char *name)
{
	if (*name == '-')
		return false;
	while (isalnum((unsigned char)*name) || (*name && strchr("_.+-", *name)))
		name++;
	return !*name;
}

static struct perun_error *offer_profiles(const struct typed *typed)
{
	AUTO(perun_store) *store = NULL;
	SCOPED(catalog) catalog = { 0 };
	TRY(perun_store_open(typed->store, &store));
	TRY(store_begin_read(store));
	TRY(store_end(store, store_catalog(store, &catalog)));
	vec_for_each(entry, &catalog.entries)
		if (is_plain(entry->name) &&
		    (entry == catalog.entries.at || strcmp(entry[-1].name, entry->name) != 0))
			offer(typed, "", entry->name, "profile");
	return NULL;
}

/* Help such as "for X: a (default), b or c; else ..." lists the values. Prose has longer items. */
static struct perun_error *offer_values(const struct typed *typed)
{
	if (!strcmp(typed->option->name, "name") || !strcmp(typed->option->name, "versus"))
		return offer_profiles(typed);
	const char *help = typed->option->help, *colon = strstr(help, ": ");
	AUTO_FREE char *list = NULL;
	TRY(format_string(&list, "%s", colon ? colon + 2 : help));
	list[strcspn(list, ";")] = '\0';

	SCOPED_VEC pattern_vec values = { 0 };
	bool is_separated = true;
	for (char *rest = list, *word; (word = strsep(&rest, " "));) {
		bool ends_item = !strcmp(word, "or") || strchr(word, ',');
		word[strcspn(word, ",")] = '\0';
		if (strcmp(word, "or") != 0 && strcmp(word, "(default)") != 0) {
			if (!is_separated || !is_plain(word))
				return NULL;
			TRY(vec_push(&values, word));
		}
		is_separated = ends_item;
	}
	for (size_t i = 0; values.count > 1 && i < values.count; i++)
		offer(typed, "", values.at[i], typed->option->value);
	return NULL;
}

static bool takes_profiles(const struct command *command)
{
	return strstr(command->operands, "PROFILE") || strstr(command->operands, "BASE") ||
	       strstr(command->operands, "[NAME");
}

static struct perun_error *offer_next(char **words)
{
	struct typed typed = { 0 };
	const char *before = "";
	for (; words[1]; words++) {
		if (!typed.wants_program)
			read_word(&typed, *words, before);
		before = strcmp(*words, "=") ? *words : before;
	}
	typed.word = *words;
	if (typed.wants_program)
		return NULL;
	if (typed.option)
		return offer_values(&typed);
	if (!typed.command || typed.command->subcommands) {
		for (size_t i = 0; nth_command(i); i++)
			if (follows(typed.command, nth_command(i)))
				offer(&typed, "", last_word(nth_command(i)),
				      nth_command(i)->summary);
		return NULL;
	}
	if (*typed.word != '-')
		return takes_profiles(typed.command) ? offer_profiles(&typed) : NULL;
	for (size_t i = 0; nth_group(typed.command, i); i++)
		for (const struct option_spec *spec = nth_group(typed.command, i)->options;
		     spec->name; spec++)
			offer(&typed, "--", spec->name, spec->help);
	offer(&typed, "--", "help", "show the options");
	return NULL;
}

static struct perun_error *run(char **words)
{
	if (words[0] && words[1] && !strcmp(words[0], "next"))
		return offer_next(words + 1);
	if (!words[0] || words[1] ||
	    (strcmp(words[0], "bash") != 0 && strcmp(words[0], "zsh") != 0))
		return fail("use 'perun completion bash' or 'perun completion zsh'");
	fputs(*words[0] == 'b' ? bash_script : zsh_script, stdout);
	return NULL;
}

const struct command completion_command = {
	.name = "completion",
	.operands = "bash|zsh",
	.summary = "write a shell's completion script",
	.description = "Write the script that completes commands, options and stored profiles.\n"
		       "'make install' installs both. Without that:\n\n"
		       "  source <(perun completion bash)",
	.run_words = run,
};
