#include "cli/ktrace/session.h"

#include "base/decode.h"
#include "base/list_file.h"
#include "cli/console.h"

#include "cli/receipt.h"
#include "cli/redirection.h"
#include "views/amounts.h"

enum {
	DEFAULT_OVERHEAD = 50,
	DEFAULT_CONTEXTS = 1 << 18,
	MAX_CONTEXTS = 1 << 24,
	DEFAULT_BUFFER = 32,
	MAX_BUFFER = 2048,
	/* From this many probes that go one by one, the wait is worth a word. */
	SLOW_TO_DETACH = 50,
};

static void ktrace_session_release(struct ktrace_session *session)
{
	if (session->tracer.attachments.count >= SLOW_TO_DETACH)
		say("detaching the probes, which takes this kernel a while");
	tracer_release(&session->tracer);
	watch_release(&session->watch);
	finder_release(&session->finder);
	probe_list_release(&session->probes);
	vec_for_each(process, &session->processes)
		close_auto(process);
	vec_release(&session->processes);
}

/* Rounded up to a power of two. */
static struct perun_error *parse_size(const char *option, const char *text, uint32_t most,
				      uint32_t *size)
{
	uint64_t wanted = *size;
	if (text && (!span_to_decimal(span_of(text), &wanted) || !wanted || wanted > most))
		return fail("--%s takes a number from 1 to %u, not '%s'", option, most, text);
	for (*size = 1; *size < wanted;)
		*size *= 2;
	return NULL;
}

static struct perun_error *set_sizes(const struct ktrace_choices *choices, bool is_watched,
				     struct tracer *tracer)
{
	enum {
		FEWEST_CONTEXTS = 16 /* for the calibration */
	};
	uint32_t mebibytes = DEFAULT_BUFFER;
	tracer->slots = DEFAULT_CONTEXTS;
	TRY(parse_size("contexts", choices->contexts, MAX_CONTEXTS, &tracer->slots));
	TRY(parse_size("buffer", choices->buffer, MAX_BUFFER, &mebibytes));
	if (choices->buffer && !choices->timeline && !is_watched)
		return fail("--buffer goes with --timeline, or with --verify on events");
	tracer->slots = MAX(tracer->slots, FEWEST_CONTEXTS);
	tracer->keeps_timeline = choices->timeline;
	tracer->ring_bytes = choices->timeline || is_watched ? mebibytes << 20 : 0;
	return NULL;
}

static struct perun_error *parse_kind(const char *text, enum probe_kind *ret)
{
	for (*ret = 0; text && *ret <= KIND_SESSION; ++*ret)
		if (!strcmp(text, kind_name(*ret)))
			return NULL;
	*ret = ANY_KIND;
	return text ? fail("--kind takes fentry, kprobe, multi or session, not '%s'", text) : NULL;
}

static struct perun_error *read_file(struct requests *requests, const char *path,
				     enum request_origin origin)
{
	AUTO(input) *input = NULL;
	TRY(input_open(path, NULL, &input));
	struct perun_error *error = input_decompress(&input);
	error = error ? error : input_decode_text(&input);
	return error_wrap(error ? error : requests_read(requests, input, origin), "%s", path);
}

static struct perun_error *gather_requests(const struct arguments *arguments,
					   const struct ktrace_choices *choices,
					   struct perun_store *store, struct requests *requests)
{
	vec_for_each(text, &choices->probes)
		TRY(requests_add(requests, span_of(*text), FROM_USER));
	vec_for_each(path, &choices->probe_files)
		TRY(read_file(requests, *path, FROM_USER));
	vec_for_each(glob, &choices->skip)
		TRY(requests_skip(requests, span_of(*glob)));
	vec_for_each(path, &choices->skip_from)
		TRY(list_file_read(*path, requests_skip, requests));
	vec_for_each(path, &choices->plans)
		TRY(read_file(requests, *path, FROM_PLAN));
	if (!choices->from)
		return NULL;
	AUTO(perun_profile) *profile = NULL;
	size_t before = requests->all.count;
	TRY(profile_open(store, choices->from, &arguments->open, &profile));
	TRY(requests_from_profile(requests, profile));
	return requests->all.count > before
		       ? NULL
		       : fail("'%s' has no kernel functions; record it as root", choices->from);
}

static struct perun_error *require_probes(const struct probe_list *probes)
{
	const struct probe *first = probes->all.at;
	return probe_list_count(probes, ANY_KIND)
		       ? NULL
		       : fail("nothing is left to probe: %s: %s; --dry-run lists the reasons",
			      first->name, first->dropped);
}

/* A plan may come from a newer kernel, but what the user has just asked for must work. */
static struct perun_error *check_kinds(const struct requests *requests, enum probe_kind wanted,
				       const struct abilities *abilities)
{
	bool was_said = false;
	for (size_t i = 0; i <= requests->all.count; i++) {
		struct request request =
			i ? requests->all.at[i - 1] : (struct request){ .kind = wanted };
		if (request.kind > KIND_SESSION || !abilities->lacks[request.kind])
			continue;
		if (request.origin == FROM_USER)
			return fail("this kernel has no %s probes; leave the kind out",
				    kind_name(request.kind));
		if (!was_said)
			say("warning: this kernel lacks the plan's %s probes; make the plan on the "
			    "older kernel",
			    kind_name(request.kind));
		was_said = true;
	}
	return NULL;
}

/* A dry run attaches nothing, so these are named only here. */
static struct perun_error *report_failures(const struct probe_list *probes)
{
	bool is_any_left = probe_list_count(probes, ANY_KIND);
	vec_for_each(probe, &probes->all) {
		if (probe->has_failed && !is_any_left)
			return fail(
				"nothing is left to probe: %s: %s; choose another function or kind",
				probe->name, probe->dropped);
		if (probe->has_failed)
			say("warning: dropped %s: %s", probe->name, probe->dropped);
	}
	return NULL;
}

static struct perun_error *attach_probes(struct ktrace_session *session,
					 const struct abilities *abilities)
{
	const struct probe_list *probes = &session->probes;
	TRY(require_probes(probes));
	TRY(tracer_open(&session->tracer, abilities));
	TRY(report_failures(probes));
	size_t count = probe_list_count(probes, ANY_KIND);
	say("attached %zu probe%s (%s) in %s; dropped %zu", count, plural(count),
	    probe_list_kinds(probes).text,
	    format_amount((double)session->tracer.attach_time, "ns").text,
	    probes->all.count - count);
	return NULL;
}

static struct perun_error *trace(struct ktrace_session *session, struct batch *batch,
				 struct series_request request, int *status)
{
	struct collection member = { &ktrace_collector, session };
	struct step step = { .members = { &member, 1, 1 } };
	request.plan = &(struct plan){ { &step, 1, 1 } };
	if (!request.recording->command_count && !request.recording->duration)
		say("tracing until Ctrl-C");
	session->tracer.live = session->watch.properties.all.count ? &session->watch.live : NULL;
	TRY(record_series(&request, batch, status));
	*status = *status ? *status : status_of_outcome(session->watch.outcome);
	return NULL;
}

static struct perun_error *list_probes(const struct arguments *arguments,
				       const struct probe_list *probes)
{
	struct terminal terminal = console_terminal(arguments->colour);
	if (!arguments->json)
		return probe_list_print(probes, &terminal);
	probe_list_json(probes, stdout);
	return NULL;
}

static struct perun_error *find_all(struct finder *finder, const struct requests *requests,
				    uint64_t room)
{
	struct probe_list *probes = finder->probes;
	vec_for_each(request, &requests->all) {
		size_t first = probes->all.count;
		TRY(find_probes(finder, request));
		TRY(probe_list_skip(probes, first, requests));
		for (size_t i = first; request->origin == FROM_PROFILE && i < probes->all.count;
		     i++) {
			if (probes->all.at[i].dropped)
				continue;
			if (room)
				room--;
			else
				TRY(probe_drop(probes, &probes->all.at[i], "beyond --max-probes"));
		}
	}
	return NULL;
}

/* Leaves the probes attached if it has had to run them. */
static struct perun_error *make_plan(struct ktrace_session *session, struct requests *requests,
				     bool is_dry, int *status)
{
	const struct ktrace_choices *choices = session->choices;
	const struct recording *recording = session->recording;
	bool samples = !requests->all.count, weighs = samples || choices->overhead;
	double budget = DEFAULT_OVERHEAD / 100.0;
	enum probe_kind wanted = ANY_KIND;
	struct abilities abilities = { 0 };
	TRY(parse_kind(choices->kind, &wanted));
	if (choices->overhead && !percent_parse(span_of(choices->overhead), &budget))
		return fail("--overhead takes a percentage such as 50, not '%s'",
			    choices->overhead);
	uint64_t most = UINT64_MAX;
	if (choices->max_probes && !span_to_decimal(span_of(choices->max_probes), &most))
		return fail("--max-probes takes a number, not '%s'", choices->max_probes);
	if (weighs && recording->others && !*recording->others && !recording->pids &&
	    !recording->all_cpus)
		return fail("give '-- COMMAND' to find and weigh the probes, or only --probe");
	TRY(check_system(&session->finder.tracefs));
	TRY(choose_tasks(session));
	if (samples)
		TRY(sample_for_probes(session, requests, status));
	if (*status)
		return NULL;
	if (samples && !choices->save_plan && !is_dry)
		say("each sampling finds other probes; for a diff, use --save-plan here and --plan there");
	TRY(find_all(&session->finder, requests, most));
	TRY(choose_kinds(&session->finder, wanted, &abilities));
	TRY(check_kinds(requests, wanted, &abilities));
	if (weighs || !is_dry)
		TRY(attach_probes(session, &abilities));
	return weighs ? weigh_probes(session, budget, status) : NULL;
}

struct perun_error *ktrace_run(struct arguments *arguments, const struct ktrace_choices *choices,
			       const struct recording *recording, struct perun_store *store,
			       int *status)
{
	SCOPED(ktrace_session) session = { .choices = choices, .recording = recording };
	SCOPED(requests) requests = { 0 };
	SCOPED(batch) batch = { store, arguments->name, .labels = &arguments->labels };
	struct series_request request = { recording,
					  &(struct plan){ .steps.count = 0 },
					  { arguments->name },
					  &arguments->figures };
	session.finder =
		(struct finder){ &session.probes, .binaries.paths = arguments->open.read.symbols };
	session.tracer.finder = &session.finder;
	SCOPED(redirection) redirection = { 0 };
	if (arguments->json)
		TRY(redirect_output(&redirection, STDERR_FILENO));
	session.watch.terminal = console_terminal(arguments->colour);
	TRY(watch_init(&session.watch, &choices->verify, &choices->properties));
	TRY(set_sizes(choices, verification_needs_events(&session.watch.verification, TARGET),
		      &session.tracer));
	TRY(gather_requests(arguments, choices, store, &requests));
	TRY(check_series(&request));
	if (!arguments->dry_run)
		TRY(batch_start(&batch));
	TRY(make_plan(&session, &requests, arguments->dry_run, status));
	if (*status)
		return NULL;
	if (choices->save_plan)
		TRY(probe_list_save(&session.probes, choices->save_plan));
	if (!arguments->dry_run)
		TRY(trace(&session, &batch, request, status));
	redirection_release(&redirection);
	return arguments->dry_run ? list_probes(arguments, &session.probes)
				  : print_added(arguments, store, &batch.stored);
}
