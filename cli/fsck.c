#include "cli/command.h"
#include "cli/console.h"
#include "db/health.h"
#include "views/amounts.h"
#include "views/json.h"

static void print_json(const struct store_health *health)
{
	struct json json = { .out = stdout };
	json_open(&json, NULL, '{');
	json_integer(&json, "runs", (int64_t)health->run_count);
	json_integer(&json, "sound_runs", (int64_t)health->sound.count);
	json_open(&json, "faults", '[');
	vec_for_each(fault, &health->faults) {
		json_open(&json, NULL, '{');
		if (fault->run)
			json_integer(&json, "run", fault->run);
		else
			json_raw(&json, "run", "null");
		if (fault->profile)
			json_string(&json, "profile", fault->profile);
		else
			json_raw(&json, "profile", "null");
		json_string(&json, "message", fault->message);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}

static struct perun_error *fill_fault(void *context, size_t row, struct cell *cells)
{
	const struct store_fault *fault = &((const struct store_health *)context)->faults.at[row];
	if (fault->run)
		snprintf(cells[0].number.text, sizeof(cells[0].number.text), "%" PRId64,
			 fault->run);
	cells[1].text = fault->profile;
	cells[2].text = fault->message;
	return NULL;
}

static struct perun_error *print_text(struct store_health *health, const char *colour)
{
	static const struct table_column columns[] = { { "Run", FIT_NUMBER },
						       { "Profile", FIT_WORD },
						       { "Fault", FIT_WORD } };
	struct terminal terminal = console_terminal(colour);
	if (health->faults.count)
		TRY(table_print(&terminal, columns, COUNT_OF(columns), health->faults.count,
				fill_fault, health));
	printf("%zu of %zu run%s sound, %zu fault%s\n", health->sound.count, health->run_count,
	       plural(health->run_count), health->faults.count, plural(health->faults.count));
	return NULL;
}

static struct perun_error *rescue(const char *path, struct perun_store *store,
				  const struct store_health *health)
{
	TRY(store_rescue(store, health, path));
	say("wrote %zu run%s to '%s'", health->sound.count, plural(health->sound.count), path);
	return NULL;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	if (arguments->output && !access(arguments->output, F_OK))
		return fail("'%s' exists; give --rescue a new file", arguments->output);
	SCOPED(store_health) health = { 0 };
	TRY(store_examine(store, &health));
	*status = health.faults.count ? EXIT_FINDING : EXIT_FINE;
	if (arguments->json)
		print_json(&health);
	else
		TRY(print_text(&health, arguments->colour));
	fflush(stdout);
	if (arguments->output)
		return rescue(arguments->output, store, &health);
	if (health.faults.count && health.sound.count)
		say("'perun fsck --rescue FILE' copies the sound runs into a new store");
	return NULL;
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("rescue", 0, "FILE", output, "copy the sound runs into this new store"),
		OUTPUT_OPTIONS,
		{ 0 },
	},
};

const struct command fsck_command = {
	.name = "fsck",
	.operands = "",
	.summary = "check the store, and rescue the runs of a damaged one",
	.description =
		"Check the store's file and unpack each run. The exit status is 1 if there is a\n"
		"fault. The store is left as it is.",
	.groups = { &options, &common_options },
	.run = run,
};
