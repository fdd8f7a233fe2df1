# shellcheck shell=sh source-path=SCRIPTDIR
# The whole system, while a loadable module works.
. "$(dirname "$0")/common.sh"

insmod "/run/kernel/lib/modules/$(uname -r)/kernel/drivers/block/brd.ko" rd_nr=1 rd_size=65536
cat /proc/kallsyms >kallsyms
keep record perun record --name system -a -e cpu-clock -F 500 -o perf.data -- sh -c '
	stacks 50
	for _ in 1 2 3; do dd if=/dev/zero of=/dev/ram0 bs=1M count=64 oflag=direct; done'
keep report perun report --json system
keep stacks perun report --json --process stacks system
rmmod brd
