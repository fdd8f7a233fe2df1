#include "contrib/fleet/fleet.h"

#include <time.h>

#include "base/age.h"
#include "cli/console.h"
#include "cli/receipt.h"
#include "cli/viewing.h"
#include "contrib/fleet/views.h"
#include "views/amounts.h"

#define SELECTOR_HELP                                                                               \
	"A selector is a list with commas of NAME, KEY=VALUE, KEY!=VALUE, date>=DAY and age<AGE,\n" \
	"such as 'web,kernel=6.1,machine=rack3-*'. A key is a label, or machine, kernel, cpu, commit..."

static struct perun_error *run_fleet_init(struct arguments *arguments, struct perun_store *store,
					  int *status)
{
	(void)store, (void)status;
	SCOPED(fleet) fleet = { 0 };
	if (!arguments->cluster)
		return fail("give --cluster NAME, as in the servers' <remote_servers>");
	TRY(fleet_init(&fleet, arguments->cluster));
	say("the fleet is ready");
	return NULL;
}

static struct perun_error *run_push(struct arguments *arguments, struct perun_store *store,
				    int *status)
{
	(void)status;
	SCOPED(fleet) fleet = { 0 };
	struct pushed pushed;
	TRY(fleet_open(&fleet));
	struct perun_error *error =
		fleet_push(&fleet, store, arguments->operands, console_progress(), &pushed);
	if (error)
		return pushed.added ? error_wrap(error, "after %zu run%s", pushed.added,
						 plural(pushed.added))
				    : error;
	say("pushed %zu run%s; the fleet had %zu already", pushed.added, plural(pushed.added),
	    pushed.known);
	print_copied(arguments, pushed.added, pushed.known);
	return NULL;
}

static struct perun_error *run_pull(struct arguments *arguments, struct perun_store *store,
				    int *status)
{
	(void)status;
	SCOPED(fleet) fleet = { 0 };
	struct absorbed pulled;
	TRY(fleet_open(&fleet));
	TRY(fleet_pull(&fleet, store, arguments->operands[0], &pulled));
	say("pulled %zu run%s; the store had %zu already", pulled.added, plural(pulled.added),
	    pulled.known);
	print_copied(arguments, pulled.added, pulled.known);
	return NULL;
}

static const char *optional_selector(const struct arguments *arguments)
{
	return arguments->operand_count ? arguments->operands[0] : "";
}

static struct perun_error *run_list(struct arguments *arguments, struct perun_store *store,
				    int *status)
{
	(void)store, (void)status;
	SCOPED(fleet) fleet = { 0 };
	SCOPED(catalogue) catalogue = { 0 };
	struct terminal terminal = console_terminal(arguments->colour);
	TRY(fleet_open(&fleet));
	TRY(catalogue_select(&fleet.client, optional_selector(arguments), INT64_MAX, &catalogue));
	if (arguments->json)
		catalogue_json(&catalogue, stdout);
	else if (!catalogue.runs.count)
		say("the fleet has no%s runs; 'perun fleet push' adds them",
		    arguments->operand_count ? " such" : "");
	return arguments->json ? NULL : catalogue_print(&catalogue, arguments->runs, &terminal);
}

static struct perun_error *run_expire(struct arguments *arguments, struct perun_store *store,
				      int *status)
{
	(void)store, (void)status;
	SCOPED(fleet) fleet = { 0 };
	int64_t age = 0;
	size_t count;
	if (!arguments->older_than && !*optional_selector(arguments))
		return fail("give --older-than AGE, a selector, or both");
	if (arguments->older_than)
		TRY(parse_age(arguments->older_than, &age));
	TRY(fleet_open(&fleet));
	TRY(fleet_expire(&fleet, optional_selector(arguments),
			 arguments->older_than ? time(NULL) - age : INT64_MAX, arguments->dry_run,
			 &count));
	say("%s %zu run%s", arguments->dry_run ? "would remove" : "removed", count, plural(count));
	print_removed(arguments, count);
	return NULL;
}

static struct perun_error *show_groups(struct arguments *arguments, struct fleet *fleet)
{
	SCOPED(fleet_groups) groups = { 0 };
	struct comparison_options options;
	struct terminal terminal = console_terminal(arguments->colour);
	size_t limit = terminal.width && !arguments->json ? ROWS_ON_A_TERMINAL : 0;
	if (arguments->html || arguments->stacks || arguments->top_down || arguments->bottom_up ||
	    !filter_is_empty(&arguments->open.filter))
		return fail(
			"--by shows whole totals; for a group's stacks, add its label to the selectors");
	TRY(parse_limit(arguments, &limit));
	TRY(parse_comparison(arguments, &options));
	TRY(fleet_groups_build(&fleet->client, arguments->operands, arguments->by, &options,
			       &groups));
	for (int side = BASE; side < groups.sides; side++)
		if (groups.failed[side])
			say("warning: %s: %zu of its runs failed, and are left out",
			    arguments->operands[side], groups.failed[side]);
	if (!arguments->json)
		return fleet_groups_print(&groups, limit, &terminal);
	fleet_groups_json(&groups, limit, stdout);
	return NULL;
}

static struct perun_error *run_fleet_view(struct arguments *arguments, struct perun_store *store,
					  int *status)
{
	SCOPED(fleet) fleet = { 0 };
	TRY(fleet_open(&fleet));
	arguments->open.source = &fleet.source;
	return arguments->by ? show_groups(arguments, &fleet) : run_view(arguments, store, status);
}

#define GROUP(title, ...) \
	(&(const struct option_group){ title, (const struct option_spec[]){ __VA_ARGS__, { 0 } } })

/* The shards have added up threads and times, so only stacks can be filtered. */
static const struct option_group fleet_view_options = {
	"Of a fleet (a GLOB matches a whole name, and may be repeated)",
	(const struct option_spec[]){
		OPTION("by", 0, "KEY", by, "show the total for each value of this label"),
		OPTION("html", 0, "FILE", html, "write one HTML file with all views"),
		STACK_FILTER_OPTIONS,
		OPTION("inline", 0, NULL, open.filter.expand_inlined, "show inlined functions"),
		{ 0 },
	},
};

static const struct command subcommands[] = {
	{ "fleet init", "", "make Perun's tables on a ClickHouse cluster",
	  "Make the tables that are missing on each server whose address is given.",
	  .groups = { GROUP("Options", OPTION("cluster", 0, "NAME", cluster,
					      "as in the servers' <remote_servers>")),
		      &common_options },
	  .run = run_fleet_init },
	{ "fleet push", "[PROFILE...]", "upload the runs that the fleet lacks",
	  "Upload the store's runs, or those of the names, run ids or revisions. It is safe to repeat.",
	  .max_operands = SIZE_MAX, .groups = { GROUP("Options", JSON_OPTION), &common_options },
	  .run = run_push },
	{ "fleet list", "[SELECTOR]", "show the fleet's runs", SELECTOR_HELP, .max_operands = 1,
	  .groups = { GROUP("Options",
			    OPTION("runs", 0, NULL, runs, "a row for each run, with its labels"),
			    OUTPUT_OPTIONS),
		      &common_options },
	  .run = run_list },
	{ "fleet pull", "SELECTOR", "copy runs from the fleet into the store", SELECTOR_HELP, 1, 1,
	  .groups = { GROUP("Options", JSON_OPTION), &common_options }, .run = run_pull },
	{ "fleet report", "SELECTOR", "show where the cost of many runs is", SELECTOR_HELP, 1, 1,
	  .groups = { &view_options, &fleet_view_options, &common_options },
	  .run = run_fleet_view },
	{ "fleet diff", "BASE TARGET", "show what changed between two selections of runs",
	  SELECTOR_HELP, 2, 2,
	  .groups = { &view_options, GROUP("Comparing", COMPARE_OPTIONS), &fleet_view_options,
		      &common_options },
	  .run = run_fleet_view },
	{ "fleet expire", "[SELECTOR]", "remove old runs from the fleet", SELECTOR_HELP,
	  .max_operands = 1,
	  .groups = { GROUP("Options",
			    OPTION("older-than", 0, "AGE", older_than,
				   "only runs older than, say, 90d"),
			    OPTION("dry-run", 0, NULL, dry_run,
				   "count the runs, and remove nothing"),
			    JSON_OPTION),
		      &common_options },
	  .run = run_expire },
	{ 0 },
};

const struct command fleet_command = {
	.name = "fleet",
	.operands = "COMMAND [ARGUMENT...]",
	.summary = "push, report and diff the runs of many machines",
	.description =
		"Keep the runs of many machines in a ClickHouse cluster. Its addresses are in $PERUN_FLEET_URL,\n"
		"else in the file $PERUN_FLEET_FILE, else in ~/.config/perun/fleet.",
	.groups = { &common_options },
	.subcommands = subcommands,
};
