# shellcheck shell=sh source-path=SCRIPTDIR
# An ordinary user under each of the kernel's restrictions.
. "$(dirname "$0")/common.sh"

echo 3 >/proc/sys/kernel/perf_event_paranoid
keep forbidden as_user perun record --store forbidden.db -- touch ran

echo 2 >/proc/sys/kernel/perf_event_paranoid
keep forbidden-all as_user perun record --store forbidden.db -a -- touch ran
keep own as_user perun record --name own -F 500 -- stacks 50
keep own-report as_user perun report --json own

echo 1 >/proc/sys/kernel/perf_event_paranoid
echo 1 >/proc/sys/kernel/kptr_restrict
keep hidden as_user perun record --name hidden -F 500 -- \
	dd if=/dev/zero of=/dev/null bs=1M count=1000
keep hidden-report as_user perun report --json hidden
echo 0 >/proc/sys/kernel/kptr_restrict
