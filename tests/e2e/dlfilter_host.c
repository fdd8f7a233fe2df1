/*
 * Plays a perf of 6.6 or later, whose locations are longer and must be given back. It declares the
 * interface by way of the installed header. Usage: host PLUGIN PROGRAM LEAF CALLER
 */
#include <dlfcn.h>
#include <perf/perf_dlfilter.h>
#include <stdio.h>
#include <stdlib.h>

#define BASE 0x500000000000

struct longer_location {
	struct perf_dlfilter_al known;
	void *private_data;
};

static const char *program;
static int asked, released;

static char **arguments(void *context, int *count)
{
	static char name[] = "name=host", *all[] = { name };
	*count = 1;
	return all;
}

static struct perf_event_attr *attr(void *context)
{
	static struct perf_event_attr clock = { PERF_TYPE_SOFTWARE, sizeof(clock),
						.sample_period = 7 };
	return &clock;
}

static const struct perf_dlfilter_al *resolve_ip(void *context)
{
	return NULL;
}

static __s32 resolve_address(void *context, __u64 address, struct perf_dlfilter_al *location)
{
	if (location->size < sizeof(struct longer_location))
		return -1;
	location->dso = program;
	location->addr = address - BASE;
	((struct longer_location *)location)->private_data = &asked;
	asked++;
	return 0;
}

static void release(void *context, struct longer_location *location)
{
	released += location->private_data == &asked;
}

int main(int argc, char **argv)
{
	void *plugin = argc == 5 ? dlopen(argv[1], RTLD_NOW) : NULL, *data = NULL;
	if (!plugin)
		return 1;
	program = argv[2];
	struct perf_dlfilter_fns *functions = dlsym(plugin, "perf_dlfilter_fns");
	*functions = (struct perf_dlfilter_fns){ resolve_ip, .args = arguments,
						 .resolve_address = resolve_address, .attr = attr };
	((void **)&functions->object_code)[1] = (void *)release;

	__u64 chain[] = { PERF_CONTEXT_USER, BASE + strtoull(argv[3], NULL, 10),
			  BASE + strtoull(argv[4], NULL, 10) };
	struct perf_dlfilter_sample sample = { sizeof(sample),
					       .ip = chain[1],
					       .pid = 1,
					       .tid = 1,
					       .period = 7,
					       .cpumode = PERF_RECORD_MISC_USER,
					       .raw_callchain_nr = 3,
					       .raw_callchain = chain,
					       .event = "cpu-clock" };
	((__typeof__(start) *)dlsym(plugin, "start"))(&data, NULL);
	((__typeof__(filter_event) *)dlsym(plugin, "filter_event"))(data, &sample, NULL);
	dlclose(plugin);
	printf("%d %d\n", asked, released);
	return 0;
}
