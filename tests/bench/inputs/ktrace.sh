# shellcheck shell=sh
# In the guest: "ktrace.sh overhead" or "ktrace.sh timeline". The results go to the shared directory.
results=$PWD
mkdir /tmp/work
cp perun traced functions tree.bt /tmp/work
cd /tmp/work || exit
export PATH="$PWD:$PATH" TMPDIR=/tmp PERUN_STORE="$PWD/$1.db"
trap 'cp ./*.out ./*.err ./*.db "$results"' EXIT

if [ "$1" = timeline ]; then
	perun ktrace --name timeline --kind session --probe-file functions --timeline -- \
		traced files=10000 >timeline.out 2>timeline.err
	exit
fi

# Each prints the nanoseconds of a round.
traced files=1000 >bare.out
for kind in fentry session; do
	perun ktrace --name $kind --kind $kind --probe-file functions -- traced files=1000 \
		>$kind.out 2>$kind.err
done
bpftrace -c "$PWD/traced files=1000" tree.bt >bpftrace.out 2>bpftrace.err

tracing=/sys/kernel/tracing
echo 16384 >$tracing/buffer_size_kb
cat functions >$tracing/set_ftrace_filter
echo $$ >$tracing/set_ftrace_pid
echo 1 >$tracing/options/function-fork
echo function_graph >$tracing/current_tracer
traced files=1000 >function_graph.out
echo nop >$tracing/current_tracer

grep -E '^(vfs|tcp|inet|ip|do|security|shmem|sock|sk|blk|dev|udp|xfrm|netlink)_[a-z_]*$' $tracing/available_filter_functions |
	sort | uniq -u | head -n 2000 >many
date +%s%N >many.out
perun ktrace --name many --probe-file many -- date +%s%N >>many.out 2>many.err
