/* Each collector is tried for real, by this same program, so its own message names the remedy. */
#include <fcntl.h>

#include "base/child.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/installation.h"
#include "cli/ktrace.h"
#include "record/signals.h"
#include "views/json.h"

#define BUSY "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done"

static const struct trial {
	const char *name;
	const char *steps[2][10]; /* each is what follows "perun" */
} trials[] = {
	{ "perf", { { "record", "--with", "perf", "--no-lines", "--", BUSY } } },
	{ "time", { { "record", "--with", "time", "--", "true" } } },
	{ "valgrind", { { "record", "--with", "valgrind", "--no-lines", "--", "true" } } },
	{ "callgrind", { { "record", "--with", "callgrind", "--", "true" } } },
	{ "heap", { { "record", "--with", "heap", "--no-lines", "--", "sh", "-c", ":" } } },
	{ "gdb", { { "record", "--with", "gdb", "--", "sleep", "1" } } },
	{ "itt", { { "record", "--with", "time,itt", "--", "true" } } },
	{ "llvm",
	  { { "cc", "-o", "trial", "trial.c" }, { "record", "--with", "llvm", "--", "./trial" } } },
};

struct finding {
	const char *name;
	char *problem; /* NULL if it works */
	const char *caveat;
};

struct checkup {
	char *self, *directory;
	VEC(struct finding) findings;
	/* A signal to stop waits until the directory is removed. */
	struct signals signals;
};

static void checkup_release(struct checkup *checkup)
{
	if (checkup->directory)
		remove_tree(checkup->directory);
	free(checkup->directory);
	free(checkup->self);
	vec_for_each(finding, &checkup->findings)
		free(finding->problem);
	vec_release(&checkup->findings);
	signals_release(&checkup->signals);
	if (checkup->signals.received)
		raise(checkup->signals.received);
}

static struct perun_error *prepare(struct checkup *checkup)
{
	static const char program[] = "int main(int n, char **v) { while (--n) *v[n] = 0; }\n";
	AUTO_FREE char *source = NULL;
	TRY(own_program(&checkup->self));
	TRY(signals_hold(&checkup->signals));
	TRY(make_temporary_directory("perun-doctor", &checkup->directory));
	TRY(format_string(&source, "%s/trial.c", checkup->directory));
	AUTO_CLOSE int fd = open(source, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	return fd < 0 ? fail("cannot write '%s': %m", source)
		      : write_all(fd, program, strlen(program));
}

static struct perun_error *last_message(int log, int status, char **ret)
{
	SCOPED_VEC byte_vec said = { 0 };
	lseek(log, 0, SEEK_SET);
	TRY(read_all(log, &said));
	if (said.count && said.at[said.count - 1] == '\n')
		said.at[--said.count] = '\0';
	const char *newline = strrchr(said.at, '\n');
	struct span line = span_of(newline ? newline + 1 : said.at);
	span_drop_prefix(&line, "perun: ");
	return line.length ? format_string(ret, "%s", line.at)
			   : format_string(ret, "it ended with status %d", status);
}

static struct perun_error *try_step(struct checkup *checkup, const char *const *words,
				    char **problem)
{
	const char *argv[COUNT_OF(trials->steps[0]) + 2] = { checkup->self };
	memcpy(argv + 1, words, sizeof(trials->steps[0]));
	AUTO_CLOSE int log = -1;
	TRY(temporary_file(&log));
	struct child_options options = { .output = log,
					 .errors = log,
					 .mask = &checkup->signals.original,
					 .directory = checkup->directory,
					 .environment = (const char *const[]){
						 "PERUN_STORE=trial.db", NULL } };
	SCOPED(child) child = { 0 };
	TRY(child_start(argv, &options, &child));
	child_wait(&child);
	if (signals_poll(&checkup->signals))
		return fail("interrupted");
	return child.status ? last_message(log, child.status, problem) : NULL;
}

static struct perun_error *examine(struct checkup *checkup)
{
	for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
		TRY(vec_push(&checkup->findings, (struct finding){ .name = trial->name }));
		char **problem = &vec_last(&checkup->findings)->problem;
		for (size_t i = 0; i < COUNT_OF(trial->steps) && *trial->steps[i] && !*problem; i++)
			TRY(try_step(checkup, trial->steps[i], problem));
	}
	/* Not tried, as a check-up should load nothing into the kernel. */
	const char *problem = ktrace_obstacle();
	TRY(vec_push(
		&checkup->findings,
		(struct finding){
			.name = "ktrace",
			.caveat =
				"not tried; 'perun ktrace --dry-run --probe vfs_read' asks the kernel" }));
	return problem ? format_string(&vec_last(&checkup->findings)->problem, "%s", problem)
		       : NULL;
}

static const char *state_of(const struct finding *finding)
{
	return finding->problem ? "no" : finding->caveat ? "likely" : "yes";
}

static struct perun_error *fill_finding(void *context, size_t row, struct cell *cells)
{
	const struct finding *finding = &((const struct checkup *)context)->findings.at[row];
	cells[0].text = finding->name;
	cells[1] = (struct cell){ .text = state_of(finding),
				  .style = finding->problem ? STYLE_BAD : STYLE_GOOD };
	cells[2].text = finding->problem ?: finding->caveat;
	return NULL;
}

static void print_json(const struct checkup *checkup)
{
	struct json json = { .out = stdout };
	json_open(&json, NULL, '{');
	json_open(&json, "collectors", '[');
	vec_for_each(finding, &checkup->findings) {
		json_open(&json, NULL, '{');
		json_string(&json, "name", finding->name);
		json_string(&json, "works", state_of(finding));
		json_string(&json, "message", finding->problem ?: finding->caveat);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	static const struct table_column columns[] = { { "Collector", FIT_WORD },
						       { "Works", FIT_WORD },
						       { "What to do", FIT_WORD } };
	(void)status;
	SCOPED(checkup) checkup = { 0 };
	TRY(prepare(&checkup));
	TRY(examine(&checkup));
	AUTO(perun_error) *unwritable = store_check_writable(store);
	if (unwritable)
		say("warning: %s", perun_error_message(unwritable));
	if (arguments->json) {
		print_json(&checkup);
		return NULL;
	}
	struct terminal terminal = console_terminal(arguments->colour);
	return table_print(&terminal, columns, COUNT_OF(columns), checkup.findings.count,
			   fill_finding, &checkup);
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary = "say which collectors work here, and how to enable the others",
	.description =
		"Record a tiny program with each collector, into a store that is thrown away.\n"
		"callgrind stands for all of Valgrind's own tools.",
	.groups = { &plain_output_options, &common_options },
	.run = run,
};
