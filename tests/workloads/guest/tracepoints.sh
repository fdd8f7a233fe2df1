# shellcheck shell=sh source-path=SCRIPTDIR
# Tracepoints, which an ordinary test may not record.
. "$(dirname "$0")/common.sh"

cat /proc/kallsyms >kallsyms
keep switches perun record --name switches -e sched:sched_switch --call-graph dwarf \
	-o switches.data -- naps
keep counted perun record --name counted -e context-switches/period=1/ --call-graph dwarf -- naps
keep counted-stacks perun export --format folded --metric off_cpu counted
perf record -q -a -g -e sched:sched_switch -o - naps >system.data
perf record -q -g -o calls.data -e 'raw_syscalls:*,sched:sched_process_exec' \
	-e 'syscalls:sys_*_clock_nanosleep,syscalls:sys_*_openat' naps
