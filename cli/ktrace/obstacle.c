#include "cli/ktrace.h"

const char *ktrace_obstacle(void)
{
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return "this kernel has no BTF; build it with CONFIG_DEBUG_INFO_BTF";
	if (geteuid())
		return "it needs root; run it with sudo";
	if (access("/sys/kernel/tracing/events", R_OK) &&
	    access("/sys/kernel/debug/tracing/events", R_OK))
		return "tracefs is not mounted; run 'mount -t tracefs tracefs /sys/kernel/tracing'";
	return NULL;
}
