"""`perun record` of a command: what it passes on, what it stores and what it refuses."""

import shutil

import pytest

from support import perf
from support.reports import losses, names_in, self_costs, totals
from support.users import ordinary_user
from support.workloads import build, output_of


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    perf.require_perf()
    return build(tmp_path_factory.mktemp("record") / "stacks", "stacks.c")


def test_a_run_is_stored_under_the_programs_name(perun, stacks):
    done = perun("record", "--label", "size=10", "--", stacks, 10)
    assert "stored run 1 as 'stacks'" in done.stderr and not done.stdout
    report = perun.json("report", "stacks")
    run, = report["runs"]
    assert (run["command"], run["exit_status"], run["failed"], run["labels"]) == (
        f"{stacks} 10", 0, False, {"size": "10"})
    assert any(stack.endswith(";main;outer;hot_one") for stack in perun.folded("stacks"))
    assert not names_in(report, "perun"), "the wait before the exec is not the program's"
    assert [path.name for path in perun.directory.iterdir()] == ["profiles.db"]


def test_streams_arguments_and_environment_pass_through(perun, stacks):
    script = f'{stacks} 5; cat; printf "[%s]" "$@" "$WORD"; echo complaint >&2'
    done = perun("record", "sh", "-c", script, "sh", "a b", "", "--name", input="typed\n",
                 env={"WORD": "set"})
    assert done.stdout == "typed\n[a b][][--name][set]"
    assert done.stderr.startswith("complaint\n")


def test_the_program_inherits_no_descriptors_or_signal_settings(perun, stacks):
    for command in ["ls", "/proc/self/fd"], ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]:
        done = perun("record", "-e", "page-faults/period=1/", "--", *command)
        assert done.stdout == output_of(*command)


@pytest.mark.parametrize("ending, status", [("exit 1", 1), ("exit 2", 2), ("exit 255", 255),
                                            ("kill -TERM $$", 143), ("kill -KILL $$", 137)])
def test_a_failed_run_is_kept_as_failed(perun, stacks, ending, status):
    done = perun("record", "-n", "bad", "--", "sh", "-c", f"{stacks} 5; {ending}", status=status)
    assert "stored failed run" in done.stderr
    report = perun.json("report", "bad")
    assert (report["runs"][0]["failed"], report["runs"][0]["exit_status"]) == (True, status)
    assert self_costs(report)["stacks", "hot_one"] > 0
    assert any("only failed runs" in warning for warning in report["warnings"])


def test_a_failed_run_stays_out_of_the_mean(perun, stacks):
    command = ["record", "-n", "job", "-e", "cpu-clock", "sh", "-c", f"{stacks} $0; exit $1"]
    perun(*command, 5, 0)
    before = totals(perun.json("report", "job"))
    perun(*command, 20, 1, status=1)
    assert totals(perun.json("report", "job")) == before


def test_a_run_without_samples(perun, stacks):
    never = ["-e", "cpu-clock/period=100000000000/"]
    assert "no samples" in perun.refuses("record", *never, "true")
    perun("record", *never, "false", status=1)
    assert perun.json("report", "false")["runs"][0]["failed"]


def test_perf_ends_before_the_program(perun, stacks):
    """perf stops at the size limit. The program goes on until well after that."""
    script = f"while [ $(wc -w </proc/$PPID/task/$PPID/children) = 2 ]; do {stacks} 10; done; "
    done = perun("record", "-n", "part", "--perf-arg=--max-size=20K", "--perf-arg=-m8",
                 "--call-graph=fp", "--", "sh", "-c", script + "sleep 1")
    assert "before the program" in done.stderr


def test_a_rebuild_starts_a_new_generation(perun, stacks, tmp_path):
    program = shutil.copy(stacks, tmp_path)
    perun("record", program, 5)
    assert "now has 2 runs" in perun("record", program, 5).stderr
    build(tmp_path / "stacks", "stacks.c", "-DHOT=hot_two")
    assert "'stacks~1'" in perun("record", program, 5).stderr
    for name, runs, hot in ("stacks", 1, "hot_two"), ("stacks~1", 2, "hot_one"):
        report = perun.json("report", name)
        assert (len(report["runs"]), report["functions"][0]["name"]) == (runs, hot)


def test_options_reach_perf_and_the_file_is_kept(perun, stacks, tmp_path):
    perun("record", "-e", "task-clock:u", "-e", "page-faults:u", "-F", "500", "-o", "kept.data",
          "--perf-arg", "--sample-cpu", "--perf-arg=-k", "--perf-arg=monotonic", "--", stacks)
    path = tmp_path / "kept.data"
    settings = perf.read("evlist", path, "-v")
    assert all(part in settings for part in ("sample_freq }: 500,", "|CPU", "use_clockid: 1"))
    clock = [sample.period for sample in perf.script(path)
             if (sample.event, sample.thread) == ("task-clock:u", "stacks")]
    report = perun.json("report", "stacks")
    assert list(totals(report))[:2] == ["task-clock:u", "page-faults:u"]
    assert totals(report)["task-clock:u"] == sum(clock) == 2000000 * len(clock)


def test_an_event_that_perf_replaces_is_named(perun, stacks):
    """Without hardware counters, perf turns to a clock."""
    errors = perun("record", "-e", "cycles", stacks, 10).stderr
    replaced = perun.json("report", "stacks")["metrics"][0]["unit"] == "ns"
    assert ("cannot count cycles" in errors) == replaced


@pytest.mark.parametrize("word", ["-z", "--threads"])
def test_other_forms_of_recording(perun, stacks, word):
    perun("record", "--perf-arg", word, stacks, 10)
    assert perun.json("report", "stacks")["functions"][0]["name"] == "hot_one"
    assert [path.name for path in perun.directory.iterdir()] == ["profiles.db"]


def test_no_call_graph(perun, stacks):
    perun("record", "--call-graph", "none", stacks, 10)
    folded = perun.folded("stacks")
    assert "hot_one" in folded and not any(";" in stack for stack in folded)


@pytest.mark.parametrize("options, cause", [
    ("-e no-such-event", "no-such-event"),
    ("-F often", "often"),
    ("--call-graph sideways", "sideways"),
    ("--perf-arg --no-such-option", "no-such-option"),
    ("--duration soon", "not a duration"),
    ("--with nothing", "no collector 'nothing'"),
    ("-o nowhere/perf.data", "nowhere/perf.data"),
    ("-o -", "--output"),
    ("-o /dev/null", "/dev/null"),
    ("--label unpaired", "KEY=VALUE"),
    ("--store /dev/null/profiles.db", "/dev/null"),
])
def test_bad_options_are_refused_before_the_program_runs(perun, stacks, options, cause):
    assert cause in perun.refuses("record", *options.split(), "--", "touch", "ran")
    assert not list(perun.directory.iterdir())


def test_a_command_that_cannot_run(perun, stacks):
    assert "nothing to record" in perun.refuses("record")
    assert "'no-such-command': No such file" in perun.refuses("record", "no-such-command")
    assert "Permission denied" in perun.refuses("record", perun.write("notes", "text"))


def test_perf_is_missing(perun):
    line = perun.refuses("record", shutil.which("touch"), "ran", env={"PATH": perun.directory})
    assert "apt install linux-perf" in line
    assert not list(perun.directory.iterdir())


def test_an_ordinary_user(plain_perun, stacks):
    """As far as this machine allows. The guest tries each setting."""
    with ordinary_user(plain_perun) as (user, identity):
        done = user("record", shutil.copy(stacks, user.directory), status=None, **identity)
        if done.returncode:
            assert perf.paranoia() > 2 and "perf_event_paranoid=" in done.stderr, done.stderr
            return
        report = user.json("report", "stacks", **identity)
    assert report["functions"][0]["name"] == "hot_one" and "cut_stacks" not in losses(report)
