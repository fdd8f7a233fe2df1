"""record --with itt, on a program that says what it does, and on logs made by hand."""

import json
import resource
import signal
import struct

import pytest
from pytest import approx

from support import itt, memory_tools, profiler_cli
from support.itt import A, B, functions, label, losses, record, record_run, rows
from support.workloads import SOURCES

MS = 1_000_000
WORK = {"start_up", "solve", "refine", "untasked", "clean_up"}
SPINS = 40_000_000


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return itt.build_annotated(tmp_path_factory.mktemp("itt"))


def work_by_task(perun):
    return {(task, leaf) for task, leaf, _ in rows(perun, "samples | group by task, leaf")
            if leaf in WORK}


def test_perf_samples_between_resume_and_pause_and_by_task(perun, app):
    record_run(perun, "itt,perf", "--start-paused", app, "phases", SPINS)
    assert work_by_task(perun) == {("solving", "solve"), ("refining", "refine"), (None, "untasked")}
    assert perun.folded("--metric", "task_count", "run") == {
        "whole": 1, "whole;solving": 1, "whole;solving;refining": 1}
    assert all(stack.startswith("whole;solving;refining;") for stack in perun.folded("run")
               if stack.endswith(";refine"))
    for task, inside in [("solving", {"solve", "refine"}), ("ref*", {"refine"}), ("solve", set())]:
        assert WORK & {*functions(perun, "samples", "--task", task)} == inside
    assert WORK & {*functions(perun, "samples", "--task", "whole", "--exclude", "refine")} == {
        "solve"}
    assert not losses(perun)


def test_a_program_pauses_a_recording_that_did_not_start_paused(plain_perun, app):
    record_run(plain_perun, "perf,itt", app, "phases", SPINS)
    assert WORK & {*functions(plain_perun, "samples")} == WORK - {"clean_up"}
    assert functions(plain_perun, "task_count")["loading"] == 1000


def test_what_is_loaded_in_a_pause_has_its_names(plain_perun, app):
    record_run(plain_perun, "perf,itt", app, "launch-in-pause")
    assert WORK & {*functions(plain_perun, "samples")} == {"solve", "refine", "untasked"}


def test_nothing_resumes_after_a_detach(plain_perun, app):
    record_run(plain_perun, "perf,itt", app, "detached", SPINS)
    assert work_by_task(plain_perun) == {("solving", "solve")}
    assert functions(plain_perun, "task_count") == {"solving": 1}


def test_tasks_are_on_the_timeline_and_markers_of_their_thread(plain_perun, app, page):
    perun = plain_perun
    record_run(perun, "perf,itt", "--start-paused", app, "phases", SPINS)
    durations = dict(rows(perun, 'events | where kind = "enter" | select name, duration'))
    assert durations == functions(perun, "task_time")
    [drawn] = page(perun, "report", "run", at="view=time").drawn(".track canvas")
    tops = {box["label"]: box["y"] for box in drawn if "label" in box}
    assert tops["whole"] < tops["solving"]

    perun("export", "--format", "gecko", "-o", "run.json", "run")
    with profiler_cli.loaded(perun.directory / "run.json") as session:
        [thread] = session.threads()
        assert {marker["name"]: marker["duration"] * MS
                for marker in session.markers(thread)} == approx(durations, abs=1000)


def test_a_chrome_trace_has_tasks_and_their_samples_on_one_track(plain_perun, app):
    perun = plain_perun
    record_run(perun, "perf,itt", "--start-paused", app, "phases", SPINS)
    perun("export", "--format", "chrome", "-o", "run.json", "run")
    events = json.loads((perun.directory / "run.json").read_text())["traceEvents"]
    assert {"solving", "ProfileChunk"} <= {event["name"] for event in events}
    assert len({event["tid"] for event in events}) == 1
    assert perun.folded("--task", "solving", "run.json") == perun.folded("--task", "solving", "run")


def test_the_open_task_of_a_killed_child_has_its_samples(plain_perun, app):
    record_run(plain_perun, "perf,itt", app, "killed-child", SPINS)
    assert work_by_task(plain_perun) == {("cut off", "solve")}
    assert losses(plain_perun) == {"itt_open": 1}


def test_a_recording_that_is_never_resumed_says_so(plain_perun, app):
    assert "never resumed" in record_run(plain_perun, "heap,itt", "--start-paused", app,
                                         "untasked").stderr


def test_valgrind_stays_resumed_or_paused_after_an_exec(plain_perun, app):
    record_run(plain_perun, "valgrind,itt", "--start-paused", app, "resume-and-exec")
    assert WORK & {*functions(plain_perun, "instructions")} == {"untasked"}
    plain_perun("record", "--with", "valgrind,itt", "--name", "paused", app, "pause-and-exec")
    assert WORK & {*functions(plain_perun, "instructions", name="paused")} == {"solve"}


def test_pause_and_resume_gate_valgrind_and_the_heap(plain_perun, app):
    perun = plain_perun
    record_run(perun, "valgrind,itt,heap", "--start-paused", app, "phases", 1000)
    assert WORK & {*functions(perun, "instructions")} == {"solve", "refine", "untasked"}
    assert WORK & {*functions(perun, "instructions", "--task", "solving")} == {"solve", "refine"}
    assert sum(perun.folded("--metric", "heap:alloc_bytes", "run").values()) == 2222
    assert not perun.folded("--metric", "heap:leaked_bytes", "run")


def test_pause_and_resume_gate_the_llvm_collector(plain_perun):
    perun = plain_perun
    perun("cc", "-O0", "-g", "-pthread", SOURCES / "itt/annotated.c", "-o", "counted")
    record_run(perun, "llvm,itt", "--start-paused", "./counted", "phases", 1000)
    assert {loop["function"] for loop in perun.json("loops", "run")["loops"]
            if loop["iterations"]} == {"solve", "refine", "untasked"}
    perun("record", "--with", "llvm,itt", "--name", "next", "--start-paused", "./counted",
          "resume-and-exec")
    assert {loop["function"] for loop in perun.json("loops", "next")["loops"]
            if loop["iterations"] >= 1000} == {"untasked"}


def test_jit_methods_have_names_and_lines_over_time(perun, app):
    record_run(perun, "perf,itt", app, "compiled", 2 * SPINS)
    assert {*rows(perun, 'lines | where object = "[jit]" | select function, file, line')} == {
        ("first_method", "script.toy", 10), ("first_method", "script.toy", 11),
        ("second_method", "script.toy", 20), ("second_method", "script.toy", 21)}


def test_valgrind_counts_the_lines_of_jit_methods(plain_perun, app):
    record_run(plain_perun, "valgrind,itt", app, "compiled", 1000)
    assert dict(rows(plain_perun, 'lines | where file = "script.toy" | select line, instructions')
                ) == {10: 2000, 11: 4001, 20: 2000, 21: 4001}


def test_every_kind_of_annotation(perun, app):
    record_run(perun, "itt", app, "everything")
    seen = {}
    for name, duration, fields, thread in rows(
            perun, 'events | where kind != "exit" | select name, duration, fields, thread'):
        fields = json.loads(fields)
        fields.pop("duration_ns", None)
        seen.setdefault(name, []).append((duration, fields))
        assert thread == "the main <thread>"
    own = {"domain": "app"}
    assert {name: [fields for _, fields in events] for name, events in seen.items()} == {
        "outer": [{**own, "rows": -7}], "inner": [{**own, "file": "a.txt"}], "here": [own],
        "shape": [{**own, "value": "1 -2 3"}], "request": [{**own, "interval": "overlapped"}] * 2,
        "on the device": [{**own, "interval": "timed"}],
        "frames": [{"domain": "frames", "interval": "frame"}] * 2,
        "tick": [{"interval": "event"}], "wait": [{"interval": "event"}],
        "queued": [{**own, "value": 5}, {**own, "value": 4}], "load": [{**own, "value": 0.25}]}
    assert all(duration >= 19 * MS for duration, _ in seen["request"])
    assert seen["on the device"][0][0] == 250_000
    assert 1234 in [duration for duration, _ in seen["frames"]]
    assert seen["tick"][0][0] is None
    assert not losses(perun)


def test_mistakes_are_counted_and_harm_nobody(perun, app):
    record_run(perun, "itt", app, "mistakes")
    assert losses(perun) == {"itt_unbalanced": 3, "itt_open": 1006, "itt_too_deep": 5,
                             "itt_unknown": 2}
    assert functions(perun, "task_count") == {"left at exit": 1000, "left by a thread": 1,
                                              "[unnamed]": 1}


def test_a_killed_program_leaves_a_log_that_imports(perun, app):
    record_run(perun, "itt", "--itt-log", "kept", app, "killed", status=128 + signal.SIGKILL)
    perun("import", "--name", "again", "kept")
    for name in "run", "again":
        assert functions(perun, "task_count", name=name) == {"done": 1, "cut off": 1}
        assert functions(perun, "task_time", name=name)["cut off"] >= 19 * MS
        assert losses(perun, name) == {"itt_open": 1}


def test_threads_and_children_lose_nothing(perun, app):
    record_run(perun, "itt", app, "family", 20000)
    assert sorted(rows(perun, 'stacks | where leaf = "step" | select thread, tid, task_count'
                       ' | select thread, task_count')) == [
        (name, 20000) for name in ("annotated", "annotated", "one", "three", "two")]
    assert not losses(perun)


def test_tasks_within_a_pause_take_no_room(plain_perun, app):
    record_run(plain_perun, "itt", "--start-paused", "--itt-log", "kept", app, "timed", 100000)
    assert (plain_perun.directory / "kept").stat().st_size == 2 * itt.PAGE


def test_a_log_that_cannot_grow_drops_calls(plain_perun, app):
    limit = 1 << 20
    record_run(plain_perun, "itt", app, "timed", 100000,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    lost = losses(plain_perun)
    kept = 2 * functions(plain_perun, "task_count")["outer"] - lost.get("itt_open", 0)
    end_of_process = 1
    assert 0 < kept == 200000 + end_of_process - lost["itt_dropped"]


def test_pauses_cut_tasks_and_intervals(perun):
    interval = label(B) + struct.pack("<4Q", 0, 1, 0, 0)
    perun.write("log", itt.crafted(
        record(itt.BEGIN, 10, label(A)), record(itt.OPEN, 15, interval), record(itt.RESUME, 100),
        record(itt.BEGIN, 130, label(B)), record(itt.PAUSE, 150), record(itt.END, 160),
        record(itt.BEGIN, 170, label(A)), record(itt.END, 180), record(itt.RESUME, 200),
        record(itt.PAUSE, 207), record(itt.CLOSE, 250, interval), record(itt.END, 300),
        paused=True))
    assert perun.folded("--metric", "task_time", "./log") == {"a": 37, "a;b": 20}
    assert perun.folded("--metric", "interval_time", "./log") == {"b": 57}
    assert rows(perun, 'events | where kind != "exit" | select time, name, duration', "./log") == [
        (0, "a", 107), (0, "b", 107), (30, "b", 20)]


def test_damaged_logs(perun):
    whole = itt.crafted(record(itt.BEGIN, 1, label(A)), record(itt.END, 2))
    for content, message in [
            (whole[:100], "lacks the head"), (whole[:8] + b"\2" + whole[9:], "version 2"),
            (itt.crafted(record(77, 1)), "offset 4192: a record is of no known kind"),
            (itt.crafted(record(itt.BEGIN, 1)), "offset 4192")]:
        assert message in perun.refuses("import", perun.write("log", content))
    assert losses(perun, perun.write("log", whole[:5000])) == {"itt_cut_short": 1}


def test_refusals(perun):
    for words, message in [("heap --start-paused", "cannot --start-paused"),
                           ("perf,itt --perf-arg=-kboottime", "monotonic clock"),
                           ("perf,itt --perf-arg=-D100", "use --start-paused"),
                           ("itt --itt-log a --repeat 2", "single run"),
                           ("itt --itt-log no/such", "cannot create")]:
        assert message in perun.refuses("record", "--with", *words.split(), "true")
    assert "made no ITT calls" in record_run(perun, "itt", "true").stderr


def test_the_task_filter_takes_labels_where_there_are_no_regions(perun):
    perun.write("errors.xml", memory_tools.MEMCHECK)
    tasks = rows(perun, "stacks | group by task, stack | select task, stack", "errors.xml")
    assert len({task for task, _ in tasks}) > 1
    chosen = tasks[0][0]
    assert {*perun.folded("--task", chosen, "errors.xml")} == {
        stack for task, stack in tasks if task == chosen}


def test_a_diff_pairs_julia_functions_whatever_their_numbers(perun):
    perun.write("a", "julia_f!_121 100\njulia_g_2_122 5\n")
    perun.write("b", "julia_f!_135 100\njulia_g_2_136 5\n")
    assert {*rows(perun, 'diff("./b") | select base, target', "./a")} == {(100, 100), (5, 5)}


def test_a_task_that_is_cut_off_has_no_exit_to_verify(perun, app):
    record_run(perun, "itt", app, "killed", status=128 + signal.SIGKILL)
    for name, status in (("done", 0), ("cut off", 3)):
        perun("verify", "run", f'always (enter("{name}") -> eventually exit("{name}"))',
              status=status)
