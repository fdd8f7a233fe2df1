# shellcheck shell=sh source-path=SCRIPTDIR
# ktrace on this kernel. The tests read ktrace.db. It ends in a lockdown, so it must come last.
. "$(dirname "$0")/common.sh"

export PERUN_STORE="$PWD/ktrace.db" TMPDIR=/tmp
program=$(command -v traced)

# trace NAME OPTION...
trace() {
	profile=$1
	shift
	keep "$profile" perun ktrace --name "$profile" "$@"
}

wait_for() {
	until grep -qs "$1" "$2"; do sleep 0.1; done
}

links() {
	bpftool link | grep -c '^[0-9]' || true
}

dmesg --level=warn,err,crit,alert,emerg --notime >warnings-before
traced bystander &
bystander=$!

# Every kind in one tree. A plan may name kinds that this kernel lacks.
cat >mixed.plan <<PLAN
fentry:__x64_sys_read
kprobe:ksys_read
multi:vfs_read
session:read_zero
kprobe:no_such_function
tracepoint:syscalls:sys_enter_read
usdt:$program:traced:round
PLAN
trace mixed --plan mixed.plan --probe "uprobe:$program:user_*" --probe "uprobe:traced:folded_in" \
	--timeline -- traced user=10

trace workers --probe vfs_read --probe '*_sys_getpid' --repeat 2 -- traced workers=500 thread=7
trace waits --probe hrtimer_nanosleep --probe read_zero --probe udp_rcv --probe udp_sendmsg \
	--timeline -- traced nap rivals=40 packets=20
cat >online.properties <<'PROPERTIES'
naps: always (enter("hrtimer_nanosleep") -> eventually[0,5ms] exit("hrtimer_nanosleep"))
reads: always (enter("read_zero") -> not exit("vfs_read") since enter("vfs_read"))
counted: count(enter("read_zero")) == 25 and self.calls("read_zero") == 25
stacks: AG (fn("read_zero") -> under("vfs_read"))
PROPERTIES
printf '%s\n' multi:vfs_read session:read_zero hrtimer_nanosleep >online.plan
# The program ends only once it has seen the violation.
trace online --plan online.plan --properties online.properties -- \
	sh -c 'traced nap reads=25; until grep -q "fails at" online.err; do sleep 0.2; done'
for kind in fentry kprobe session; do
	printf '%s\n' "$kind:pipe_read" "$kind:read_zero" >sleepers.plan
	trace "sleepers-$kind" --plan sleepers.plan -- traced sleepers
done
trace deep --probe uprobe:traced:descend --probe uprobe:traced:catcher --probe read_zero \
	-- traced deep=100
trace crowded --probe read_zero --contexts 16 --timeline --buffer 1 -- \
	sh -c "kill -STOP \$PPID; traced reads=30000; kill -CONT \$PPID; traced workers workers"

# Timer interrupts come within the probes of the reads.
printf '%s\n' session:read_zero session:hrtimer_interrupt >obstacles.plan
trace obstacles --plan obstacles.plan --probe uprobe:traced:locks --probe uprobe:traced:strlen \
	--probe 'uprobe:traced:desc[*]' --save-plan quoted.plan -- traced reads=30000

keep listing perun ktrace --dry-run --json --probe '_raw_spin_lock' --probe 'pci_serr_error' \
	--probe __schedule --probe '*_sys_getpid' --probe s_next --probe finish_task_switch \
	--probe 'v9fs_file_open@9p' --probe vfs_read --probe panic --probe kmem_cache_alloc
keep many perun ktrace --dry-run --json --probe 'vfs_*'
printf '# hot\nvfs_read # tiny\n' | keep skipping perun ktrace --dry-run --json --probe 'vfs_*' \
	--skip 'vfs_writ?' --skip-from /dev/stdin

# Found by sampling, weighed, saved and used again; as a user who has called sudo.
mkdir -m 777 user
keep found env SUDO_UID=65534 SUDO_GID=65534 perun ktrace --name found --store user/new/found.db \
	-F 200 --max-probes 10 --overhead 5 --save-plan user/found.plan -- traced whoami files=6000
stat -c %u user/new user/new/found.db user/found.plan >owners
keep replanned perun ktrace --dry-run --json --plan user/found.plan
keep from perun ktrace --dry-run --json --store user/new/found.db --from found

# Tasks that run already, of which each reads when it is told to.
mkdir -p /sys/fs/cgroup/outer/inner
cp "$program" by-name
traced signal=11 >pid.log &
by_pid=$!
./by-name signal=22 >name.log &
by_name=$!
traced signal=44 >cgroup.log &
in_cgroup=$!
echo "$in_cgroup" >/sys/fs/cgroup/outer/inner/cgroup.procs
echo "$by_pid $by_name $in_cgroup" >chosen
for log in pid name cgroup; do wait_for ready "$log.log"; done
tell="kill -USR1 $by_pid $by_name $in_cgroup; sleep 1"
trace name --probe read_zero --comm by-name -- sh -c "$tell"
trace cgroup --probe read_zero --cgroup outer -- sh -c "$tell"
trace system --probe read_zero --probe schedule_idle --all-cpus --duration 1s
perun ktrace --name pid --probe read_zero --pid "$by_pid" 2>pid.err &
tracer=$!
wait_for Ctrl-C pid.err
sleep 1
sh -c "$tell"
kill "$by_pid" "$by_name" "$in_cgroup"
wait "$tracer"
keep namespace unshare -pf --mount-proc perun ktrace --name namespace --probe read_zero -- \
	sh -c 'echo $$; exec traced reads=5'

# Ways to end.
trace failing --probe read_zero -- sh -c 'traced reads=3; exit 7'
trace timeout --probe hrtimer_nanosleep --duration 1s -- sleep 100
links >links-before
for signal in TERM KILL; do
	perun ktrace --name "$signal" --probe read_zero --probe kprobe:vfs_read -- \
		traced signal >"$signal.out" 2>"$signal.err" &
	tracer=$!
	wait_for ready "$signal.out"
	links >links-during
	benchmark=$(cat "/proc/$tracer/task/$tracer/children")
	kill "-$signal" "$tracer"
	wait "$tracer" || true
done
links >links-after
# shellcheck disable=SC2086 # it ends in a blank
kill $benchmark "$bystander"

# Refusals, before the benchmark starts.
refuse() {
	case=$1
	shift
	keep "$case" "$@" -- touch user/ran
}
refuse no-match perun ktrace --probe 'no_such_*'
refuse all-unsafe perun ktrace --probe _raw_spin_lock
refuse no-debug perun ktrace --probe inline:fdget
refuse unprivileged as_user perun ktrace --store user/none.db --probe vfs_read
refuse no-btf unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh \
	perun ktrace --probe vfs_read
dmesg --level=warn,err,crit,alert,emerg --notime >warnings-after
mount -t securityfs none /sys/kernel/security
echo confidentiality >/sys/kernel/security/lockdown
refuse lockdown perun ktrace --probe vfs_read
