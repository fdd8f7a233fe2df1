#include "tests/unit/unit.h"

/* After cmocka, whose fail() it replaces. */
#include "record/execution.h"

#define WITH(...)                            \
	.shares_with = (const char *const[]) \
	{                                    \
		__VA_ARGS__, NULL            \
	}

static const struct collector *const table[] = {
	&(struct collector){ .name = "sampler", WITH("clock") },
	&(struct collector){ .name = "clock", .needs_true_time = true },
	&(struct collector){ .name = "emulator", .distorts = true },
	&(struct collector){ .name = "heap", WITH("sampler", "clock"), .distorts = true },
	&(struct collector){ .name = "marks", WITH("sampler") },
	NULL,
};

/* In @expected, a star marks the step that is timed. */
static void assert_plan(const char *names, const char *expected)
{
	SCOPED(plan) plan = { 0 };
	assert_ok(plan_make(&plan, table, names));
	char text[200], *end = text;
	vec_for_each(step, &plan.steps) {
		vec_for_each(member, &step->members)
			end = stpcpy(stpcpy(end, member->collector->name), "+");
		end = stpcpy(end - 1, step->is_timed ? "* " : " ");
	}
	end[-1] = '\0';
	assert_string_equal(text, expected);
}

TEST(one_invitation_is_enough_to_share)
{
	assert_plan("sampler,clock", "sampler+clock*");
	assert_plan("clock, sampler,clock", "clock+sampler*");
	assert_plan("sampler,emulator,marks", "sampler+marks* emulator");
}

TEST(a_newcomer_must_suit_every_member)
{
	assert_plan("sampler,marks,clock", "sampler+marks clock*");
	assert_plan("sampler,clock,marks", "sampler+clock* marks");
}

TEST(a_distorted_execution_is_never_timed)
{
	assert_plan("emulator", "emulator");
	assert_plan("emulator,sampler", "emulator sampler*");
	assert_plan("sampler,heap", "sampler+heap");
	assert_plan("heap,clock", "heap clock*");
	assert_plan("sampler,heap,clock", "sampler+heap clock*");
}

TEST(unknown_names_are_refused)
{
	SCOPED(plan) plan = { 0 };
	assert_fails(plan_make(&plan, table, "clock,sample"),
		     "'sample'; choose from sampler, clock");
	assert_fails(plan_make(&plan, table, "clock,"), "no collector ''");
}

static struct perun_error *wrap_in_shell(void *state, struct execution *execution)
{
	(void)state;
	TRY(execution_set_variable(execution, "EXTRA", "40"));
	return execution_wrap(execution, (const char *[]){ "sh", "-c", "exit $(($0 + EXTRA))" }, 3);
}

TEST(a_collector_wraps_the_command_and_its_environment)
{
	const struct collector wrapper = { .name = "wrapper", .prepare = wrap_in_shell };
	SCOPED(plan) plan = { 0 };
	SCOPED(signals) signals = { 0 };
	assert_ok(plan_make(&plan, (const struct collector *[]){ &wrapper, NULL }, "wrapper"));
	assert_ok(signals_hold(&signals));
	SCOPED(execution) execution = { .recording = &(struct recording){ 0 },
					.step = plan.steps.at,
					.command = (const char *[]){ "2", NULL },
					.signals = &signals };
	assert_ok(execution_prepare(&execution));
	assert_ok(execution_run(&execution));
	assert_int_equal(execution.exit_status, 42);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_invitation_is_enough_to_share),
		cmocka_unit_test(a_newcomer_must_suit_every_member),
		cmocka_unit_test(a_distorted_execution_is_never_timed),
		cmocka_unit_test(unknown_names_are_refused),
		cmocka_unit_test(a_collector_wraps_the_command_and_its_environment),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
