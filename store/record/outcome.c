#include "record/outcome.h"

#include <sys/utsname.h>

#include "base/cpu.h"
#include "model/figures.h"
#include "symbols/elf_file.h"

struct perun_error *bare_profile(struct perun_profile **ret)
{
	AUTO(perun_builder) *builder = NULL;
	TRY(perun_builder_create(TIME_SOURCE, &builder));
	return builder_finish_copy(TAKE(builder), ret);
}

static struct perun_error *offer_fact(struct perun_profile *profile, enum run_fact fact,
				      struct span value)
{
	const char **known = &profile->runs.at->facts[fact];
	return **known ? NULL : profile_keep(profile, value, known);
}

struct perun_error *describe_machine(struct perun_profile *profile)
{
	struct utsname here;
	if (!uname(&here)) {
		TRY(offer_fact(profile, RUN_MACHINE, span_of(here.nodename)));
		TRY(offer_fact(profile, RUN_KERNEL, span_of(here.release)));
		TRY(offer_fact(profile, RUN_ARCHITECTURE, span_of(here.machine)));
	}
	AUTO_FREE char *cpu = NULL;
	TRY(cpu_model(&cpu));
	return cpu ? offer_fact(profile, RUN_CPU, span_of(cpu)) : NULL;
}

/* By the build id, the store can tell a rebuild from a repeat. */
static struct perun_error *describe_program(struct perun_profile *profile, const char *word)
{
	AUTO_FREE char *found = NULL;
	TRY(find_program(word, &found));
	AUTO_FREE char *path = found ? realpath(found, NULL) : NULL;
	SCOPED(elf_file) file = { 0 };
	if (!path || !elf_file_open(path, &file))
		return NULL;
	TRY(offer_fact(profile, RUN_PROGRAM, span_basename(span_of(path))));
	return run_add_object(profile->runs.at, &profile->strings, path,
			      build_id_format(&file.id).hex);
}

struct perun_error *describe_outcome(struct perun_profile *profile,
				     const struct execution *execution)
{
	const struct recording *recording = execution->recording;
	struct run *run = profile->runs.at;
	run->exit_status = execution->exit_status;
	/* A repeat that was cut short would lower the mean, even if the program ended cleanly. */
	run->failed = execution->exit_status > 0 ||
		      (execution->interrupted && recording_is_series(recording));
	TRY(describe_machine(profile));
	if (!execution->command)
		return string_format(&profile->strings, &run->facts[RUN_COMMAND], "[%s%s]",
				     recording->pids	 ? "pid "
				     : recording->others ? ""
							 : "all CPUs",
				     recording->pids	 ? recording->pids
				     : recording->others ? recording->others
							 : "");
	if (execution->out_of_time)
		TRY(run_add_loss(run, &profile->strings, "stopped", 1,
				 "the program was stopped after %s, before it had ended",
				 recording->duration_text));
	if (execution->interrupted)
		TRY(run_add_loss(run, &profile->strings, "interrupted", 1,
				 "the recording was interrupted before the program had ended"));
	if (!run->objects.count)
		TRY(describe_program(profile, execution->command[0]));
	size_t count = 0;
	while (execution->command[count])
		count++;
	return run_set_command(run, &profile->strings, execution->command, count);
}

static int64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * 1000;
}

struct perun_error *add_usage(struct perun_profile *profile, const struct execution *execution)
{
	const struct rusage *usage = &execution->program.usage;
	const struct figure counters[] = {
		{ .name = "wall_time", .unit = "ns", .value.digits = execution->wall_time },
		{ .name = "user_time", .unit = "ns", .value.digits = nanoseconds(usage->ru_utime) },
		{ .name = "system_time",
		  .unit = "ns",
		  .value.digits = nanoseconds(usage->ru_stime) },
		{ .name = "peak_rss",
		  .unit = "bytes",
		  .value.digits = (int64_t)usage->ru_maxrss * 1024,
		  .combination = COMBINE_PEAK },
	};
	return add_counters(profile, TIME_SOURCE, counters, COUNT_OF(counters));
}
