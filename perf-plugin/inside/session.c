#include "perf-plugin/inside/session.h"

#include <signal.h>

#include "perf-plugin/inside/relay.h"
#include "views/messages.h"

struct session session;
static volatile sig_atomic_t interrupted;
static sighandler_t perfs_handler;

void session_check(struct perun_error *error)
{
	if (!error)
		return;
	print_message(stderr, "nothing was stored: %s", error->message);
	fflush(NULL);
	_exit(2);
}

static struct perun_error *read_argument(const char *argument, const char **store)
{
	struct symbol_paths *symbols = &session.options.symbols;
	const char *kept;
	TRY(string_keep(&session.strings, span_of(argument), &kept));
	struct span text = span_of(kept);
	if (span_drop_prefix(&text, "name="))
		session.batch.name = text.at;
	else if (span_drop_prefix(&text, "store="))
		*store = text.at;
	else if (span_drop_prefix(&text, "label="))
		return vec_push(&session.labels, text.at);
	else if (span_drop_prefix(&text, "symfs="))
		symbols->symfs = text.at;
	else if (span_is(text, "inline") || span_is(text, "no-lines"))
		symbols->debug_depth = span_is(text, "inline") ? DEBUG_ALL : DEBUG_NONE;
	else
		return fail(
			"unknown argument '%s'; choose from name=NAME, store=FILE, label=KEY=VALUE, symfs=DIR, inline and no-lines",
			argument);
	return NULL;
}

/* perf tells a plugin nothing of its input, but by now it has it open. Gives -1 for a pipe. */
static int find_recording(void)
{
	enum {
		FIRST_DESCRIPTORS = 64
	};
	for (int fd = FIRST_DESCRIPTORS; fd--;) {
		char magic[8];
		if (pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
		    !memcmp(magic, "PERFILE2", sizeof(magic)))
			return fd;
	}
	return -1;
}

static struct perun_error *start_reader(void)
{
	struct perf_reader *reader = &session.reader;
	int fd = find_recording();
	if (fd < 0) {
		relay_start();
		return perf_reader_start(reader, &(struct stat){ 0 });
	}
	AUTO_FREE char *path = NULL;
	AUTO(input) *input = NULL;
	SCOPED(record_source) source = { 0 };
	TRY(format_string(&path, "/proc/self/fd/%d", fd));
	TRY(input_open(path, NULL, &input));
	TRY(perf_reader_start(reader, &input->file));
	builder_run(reader->builder)->date = input->file.st_mtime;
	TRY(read_header(reader, &input, &source));
	session.has_header = reader->events.events.count;
	/* A pipe that was saved. Damage in it is for perf to find. */
	for (struct record record = { .type = 1 }; source.may_be_cut && record.type;) {
		struct perun_error *error = record_source_next(&source, &record);
		if (error)
			return error_forgive(error);
	}
	reader->losses.unfinished |= source.was_cut;
	return NULL;
}

/* The process that perf launched is the first with a name of its own. */
static struct span default_name(const struct perun_profile *profile)
{
	const struct thread *first = NULL;
	vec_for_each(thread, &profile->threads)
		if (*thread->process && !span_starts(span_of(thread->process), "perf") &&
		    (!first || thread->pid < first->pid))
			first = thread;
	return span_of(first ? first->process : "perf");
}

static struct perun_error *store_run(int status)
{
	struct perf_reader *reader = &session.reader;
	if (status)
		return fail("perf failed, so the run would have been incomplete");
	if (!reader->samples)
		return fail("perf passed on no samples; check its filters, or record for longer");
	TRY(builder_loss(reader->builder, "interrupted", interrupted,
			 "'perf script' was interrupted, so later samples may be missing"));
	reader->losses.unfinished |= relay_was_cut();
	TRY(perf_reader_finish(reader));
	struct perun_profile *profile;
	TRY(perun_builder_finish(TAKE(reader->builder), &profile));
	TRY(batch_add(&session.batch, profile, default_name(profile)));
	TRY(batch_commit(&session.batch));
	print_stored(stderr, &session.batch);
	return NULL;
}

/* perf calls a plugin's stop() after an error too, and only its exit status tells the two apart. */
static void at_exit(int status, void *unused)
{
	(void)unused;
	session_check(store_run(status));
	perun_store_close(session.batch.store);
}

struct perun_error *session_start(char *const *arguments, int count, mapping_finder *finder)
{
	const char *store = NULL;
	if (session.batch.store)
		return fail("use either the plugin or the script, not both");
	for (int i = 0; i < count; i++)
		TRY(read_argument(arguments[i], &store));
	session.batch.labels = &session.labels;
	TRY(perun_store_open(store, &session.batch.store));
	TRY(batch_start(&session.batch));
	session.reader.options = &session.options;
	TRY(perun_builder_create("perf", &session.reader.builder));
	TRY(start_reader());
	session.reader.find_mapping = finder;
	session.reader.namer.binaries.origin.mappings_unseen = true;
	return on_exit(at_exit, NULL) ? &out_of_memory : NULL;
}

static void note_interrupt(int number)
{
	interrupted = true;
	perfs_handler(number);
}

/* After Ctrl-C perf stops reading, and exits with 0. It sets its handler just before it starts. */
static void watch_for_interrupt(void)
{
	struct sigaction action;
	if (sigaction(SIGINT, NULL, &action) || action.sa_flags & SA_SIGINFO ||
	    action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		return;
	perfs_handler = action.sa_handler;
	action.sa_handler = note_interrupt;
	sigaction(SIGINT, &action, NULL);
}

static struct perun_error *find_event(struct foreign_event foreign, uint64_t id,
				      struct perf_event **ret)
{
	struct event_list *list = &session.reader.events;
	const struct event_instance *instance = id ? event_list_find(list, id) : NULL;
	*ret = instance ? &list->events.at[instance->event] : NULL;
	for (size_t i = 0; !*ret && i < list->events.count; i++)
		if (list->events.at[i].name && !strcmp(list->events.at[i].name, foreign.name))
			*ret = &list->events.at[i];
	if (*ret)
		return NULL;
	TRY(event_list_add(list, foreign.attr, (struct cursor){ 0 }));
	*ret = vec_last(&list->events);
	return string_keep(&list->names, span_of(foreign.name), &(*ret)->name);
}

/* A process is named after its first thread, and until that is seen, after any. */
static struct perun_error *name_task(const struct perf_sample *sample, const char *comm)
{
	struct task_table *tasks = &session.reader.tasks;
	struct task *task;
	TRY(task_find(tasks, sample->pid, sample->tid, &task));
	if (!comm || !strcmp(task->name, comm))
		return NULL;
	TRY(task_rename(tasks, task, span_of(comm), false));
	struct task *leader = task_leader(tasks, task);
	leader->name = *leader->name ? leader->name : task->name;
	return NULL;
}

struct perun_error *session_add(struct foreign_event foreign, const char *comm,
				const struct perf_sample *sample)
{
	if (!perfs_handler && !session.reader.samples)
		watch_for_interrupt();
	struct perf_event *event = NULL;
	TRY(find_event(foreign, sample->id, &event));
	TRY(name_task(sample, comm));
	session.pid = sample->pid;
	return add_sample(&session.reader, event, sample);
}
