"""ktrace on real kernels. workloads/guest/ktrace.sh has the commands, and traced.c the counts."""

import json
import shutil
from collections import Counter

import pytest

from support.guest import outcome
from support.markers import markers
from support.reports import losses, totals
from support.store import sql

MS = 1_000_000


class Traces:
    def __init__(self, perun, version, directory):
        self.perun, self.version, self.directory = perun, version, directory
        shutil.copy(directory / "ktrace.db", perun.store)

    def text(self, name):
        return (self.directory / name).read_text()

    def outcome(self, name, status=0):
        return outcome(self.directory, name, status)

    def report(self, *args):
        return self.perun.json("report", *args)

    def costs(self, name, metric="calls", *options):
        return self.perun.folded("--metric", metric, *options, name)

    def listing(self, name):
        return json.loads(self.outcome(name)[0])["probes"]


@pytest.fixture
def traces(perun, guests):
    version, directory = guests
    return Traces(perun, version, directory / "ktrace")


def test_counts_are_exact_beside_a_bystander(traces):
    report = traces.report("workers")
    assert len(report["runs"]) == 2 and not losses(report)
    assert traces.costs("workers") == {"vfs_read": 8 * 500 + 7 + 1}
    assert traces.outcome("workers")[1].count("attached") == 1


def test_results_by_thread(traces):
    threads = sql(traces.perun.store, "SELECT DISTINCT tid FROM thread WHERE run = 2 AND tid > 0")
    counts = Counter(traces.costs("run:2", "calls", "--thread", tid)["vfs_read"]
                     for tid, in threads)
    assert counts == {500: 8, 7: 1, 1: 1}
    assert traces.costs("workers", "calls", "--thread", "late-name") == {"vfs_read": 7}


def test_all_kinds_nest_in_one_tree(traces):
    leaf = "user_outer;user_leaf"
    read = f"{leaf};__x64_sys_read"
    assert traces.costs("mixed") == {
        "user_outer": 1, "user_outer;folded_in": 10, leaf: 10, f"{leaf};folded_in": 10,
        f"{leaf};traced:round": 10, f"{leaf};syscalls:sys_enter_read": 20,
        read: 20, f"{read};ksys_read": 20, f"{read};ksys_read;vfs_read": 20,
        f"{read};ksys_read;vfs_read;read_zero": 20}
    report = traces.report("mixed")
    assert losses(report) == {"unprobed": 1}
    has_multi = traces.version != "6.1"
    assert ("multi, session" in report["runs"][0]["labels"]["probe_kinds"]) == has_multi
    assert ("lacks the plan's" in traces.outcome("mixed")[1]) != has_multi


def test_the_timeline_has_each_event_with_its_fields(traces):
    events = markers(traces.perun, "mixed")
    assert [event.fields["count"] for event in events
            if event.name == "syscalls:sys_enter_read"] == [7] * 20
    assert [(event.fields["arg0"], event.fields["arg1"]) for event in events
            if event.name == "traced:round"] == [(i, 42) for i in range(10)]
    assert sum(event.name == "read_zero" for event in events) == 2 * 20
    assert {"switch out", "switch in"} <= {event.name for event in markers(traces.perun, "waits")}


def test_time_splits_into_running_blocked_and_waiting(traces):
    rows = {row["name"]: row["self"] for row in traces.report("waits")["functions"]}
    nap, reads = rows["hrtimer_nanosleep"], rows["read_zero"]
    # The timer runs from before the switch, and the host may stall the guest in between.
    assert nap["on_cpu"] + nap["off_cpu"] >= 95 * MS and nap["blocked"] > 5 * nap["on_cpu"]
    assert reads["calls"] == 3 * 2 * 40 and reads["blocked"] == 0
    assert reads["waiting"] > reads["on_cpu"] / 4 > 0
    for row in nap, reads:
        assert row["time"] == row["on_cpu"] + row["blocked"] + row["waiting"]


def test_interrupts_are_kept_apart(traces):
    calls = traces.costs("waits")
    assert (calls["udp_sendmsg"], calls["[softirq];udp_rcv"]) == (20, 20)
    assert {"[hardirq]", "[softirq];udp_rcv"} <= set(traces.costs("waits", "irq_time"))
    assert not any("irq]" in stack for stack in traces.costs("waits", "time"))


def test_latencies(traces):
    rows = {row["name"]: row["buckets"] for row in traces.report("--latency", "waits")["latencies"]}
    [nap] = rows["hrtimer_nanosleep"]
    assert nap["count"] == 1 and nap["until"] == 2 * nap["from"] > 100 * MS
    assert sum(bucket["count"] for bucket in rows["read_zero"]) == 240
    assert "hrtimer_nanosleep" in traces.perun("report", "--latency", "waits").stdout
    assert "no latencies" in traces.perun.refuses("report", "--latency", "--focus", "udp*", "waits")


@pytest.mark.parametrize("kind", ["fentry", "kprobe", "session"])
def test_sleepers_lose_nothing_in_silence(traces, kind):
    name = f"sleepers-{kind}"
    calls, lost = traces.costs(name), losses(traces.report(name))
    assert set(calls) == {"pipe_read", "read_zero"}, "a stack is bent"
    if kind == "fentry":
        assert (calls, lost) == ({"pipe_read": 64, "read_zero": 64}, {})
    returns = sum(bucket["count"] for row in traces.report("--latency", name)["latencies"]
                  for bucket in row["buckets"] if row["name"] in calls)
    assert sum(calls.values()) - returns == lost.get("missed_returns", 0)
    assert sum(calls.values()) + lost.get("missed_calls", 0) >= 128
    assert ("warning" in traces.perun("report", name).stderr) == bool(lost)


def test_a_deep_stack_and_a_longjmp_bend_nothing(traces):
    calls = traces.costs("deep")
    assert calls.pop("read_zero") == 1
    assert sum(count for stack, count in calls.items() if "catcher" not in stack) == 64
    assert losses(traces.report("deep")) == {"deep_stack": 100 - 64, "missed_returns": 10}


def test_a_full_tree_and_ring_are_reported(traces):
    report = traces.report("crowded")
    lost = losses(report)
    assert totals(report)["calls"] <= 30016 <= totals(report)["calls"] + lost["full_tree"]
    assert lost["ring_overflow"] > 10000


def test_probes_that_the_kernel_skips_are_reported(traces):
    assert traces.costs("obstacles")["read_zero"] == 30000
    assert traces.version == "6.1" or losses(traces.report("obstacles"))["missed_calls"] > 0


def test_a_run_goes_on_without_probes_that_cannot_work(traces):
    assert losses(traces.report("obstacles"))["unprobed"] == 2
    err = traces.outcome("obstacles")[1]
    assert "dropped locks: it failed to attach: Operation not supported" in err


def test_a_plan_quotes_names(traces):
    assert traces.text("quoted.plan").endswith("/traced:desc\\*\n")


def test_the_list_of_probes(traces):
    rows = traces.listing("listing")
    reasons = {row["name"]: row["dropped"] for row in rows}
    assert "unsafe" in reasons["_raw_spin_lock"] and "blacklist" in reasons["pci_serr_error"]
    assert "untraceable" in reasons["__schedule"]
    assert reasons["__do_sys_getpid"] == "another name of __x64_sys_getpid"
    kinds = {row["name"].split(".")[0]: row["kind"] for row in rows if row["kind"]}
    assert kinds.pop("kmem_cache_alloc" + "_noprof" * (traces.version != "6.1")) == "fentry"
    assert kinds == {"vfs_read": "fentry", "__x64_sys_getpid": "fentry", "s_next": "kprobe",
                     "finish_task_switch": "kprobe", "v9fs_file_open": "kprobe", "panic": "kprobe"}
    assert sum(row["name"] == "s_next" for row in rows) > 1
    many = Counter(row["kind"] for row in traces.listing("many"))
    assert many["fentry" if traces.version == "6.1" else "session"] > 50


def test_skipping_wins(traces):
    reasons = {row["name"]: row["dropped"] for row in traces.listing("skipping")}
    assert reasons["vfs_read"] == "skipped as 'vfs_read'"
    assert reasons["vfs_write"] == "skipped as 'vfs_writ?'"
    assert reasons["vfs_rename"] is None


def test_probes_are_found_weighed_and_saved(traces):
    out, err = traces.outcome("found")
    assert out.split()[::2] == ["65534"] * 3 and traces.text("owners").split() == ["65534"] * 3
    assert "dropped 0 hot" not in err and "hot probes" in err
    calls = traces.perun.folded("--store", traces.directory / "user/new/found.db",
                                "--metric", "calls", "found")
    assert max(calls.values()) >= 6000
    assert not any("sysvec" in line for line in traces.text("user/found.plan").splitlines())
    planned = {f"{row['kind']}:{row['name'].split('.')[0]}"
               for row in traces.listing("replanned") if row["kind"]}
    assert planned >= set(traces.text("user/found.plan").splitlines()[1:]) > set()
    called = {name for stack in calls for name in stack.split(";") if name[0] != "["}
    assert called <= {row["name"] for row in traces.listing("from")}


def test_tasks_that_run_already(traces):
    pids = traces.text("chosen").split()
    for name, pid, count in zip(["pid", "name", "cgroup"], pids, [11, 22, 44]):
        assert traces.costs(name) == {"read_zero": count}
        assert traces.costs(name, "calls", "--process", pid) == {"read_zero": count}
    assert traces.costs("system", "calls", "--process", "traced")["read_zero"] > 2
    assert "schedule_idle" in traces.costs("system")
    assert "schedule_idle" not in traces.costs("system", "off_cpu")


def test_ids_are_those_of_the_namespace(traces):
    pid = traces.outcome("namespace")[0].strip()
    assert int(pid) < 20
    assert traces.costs("namespace", "calls", "--process", pid) == {"read_zero": 5}


def test_each_ending_keeps_the_run(traces):
    traces.outcome("failing", 7)
    assert traces.report("failing")["runs"][0]["failed"]
    assert traces.costs("failing") == {"read_zero": 3}
    timeout = traces.report("timeout")
    assert "stopped" in losses(timeout) and totals(timeout)["blocked"] > 200 * MS
    assert "interrupted" in losses(traces.report("TERM"))


def test_no_probe_outlives_sigkill(traces):
    before, during, after = (int(traces.text(f"links-{when}"))
                             for when in ("before", "during", "after"))
    assert before == after < during


@pytest.mark.parametrize("case, remedy", [
    ("no-match", "/proc/kallsyms"), ("all-unsafe", "--dry-run"), ("no-debug", "-dbg"),
    ("unprivileged", "sudo"), ("no-btf", "CONFIG_DEBUG_INFO_BTF"), ("lockdown", "Secure Boot")])
def test_refusals(traces, case, remedy):
    [line] = traces.outcome(case, 2)[1].splitlines()
    assert remedy in line and not (traces.directory / "user/ran").exists()


def test_the_kernel_has_no_complaint(traces):
    new = traces.text("warnings-after").removeprefix(traces.text("warnings-before"))
    # These are about the speed of the emulator.
    assert not [line for line in new.splitlines()
                if not line.startswith(("hrtimer: interrupt took", "perf: interrupt took"))]


def test_a_diff_warns_of_unlike_kinds(traces):
    assert "kind of probes differs: 'fentry' before, 'kprobe' after" in traces.perun(
        "diff", "sleepers-fentry", "sleepers-kprobe").stderr
    assert "kind of probes" not in traces.perun("diff", "name", "cgroup").stderr


@pytest.mark.parametrize("words, message", [
    (["--probe", "fexit:f"], "no kind of probe"), (["--probe", "uprobe:f"], "KIND:FILE:GLOB"),
    (["--probe", "tracepoint:../a:b"], "SYSTEM:GLOB"), (["--contexts", "0"], "--contexts"),
    (["--kind", "uprobe"], "--kind"), (["--overhead", "much"], "--overhead"),
    (["--plan", "bad.plan"], "bad.plan: line 3"), (["--plan", "empty.plan"], "names no probe")])
def test_bad_requests_need_no_kernel(perun, words, message):
    perun.write("bad.plan", "\ufeff# a plan\r\nvfs_read\r\nusdt:a:b\r\n")
    perun.write("empty.plan", "# nothing\n")
    assert message in perun.refuses("ktrace", *words, "--", "true")


def test_properties_are_monitored_while_it_runs(traces):
    verdicts, messages = traces.outcome("online", 1)
    assert "fails at" in messages and "  >" in verdicts
    assert [line for line in verdicts.split("\n") if line[:1].strip()] == [
        "violated: naps", "holds: reads", "holds: counted", "holds: stacks"]
    assert not traces.perun.json("query", "online", "events")["rows"]
    traces.perun("verify", "waits", 'always (exit("hrtimer_nanosleep") -> duration > 5ms)')
    traces.perun("verify", "crowded", 'always not enter("nothing")', status=3)
