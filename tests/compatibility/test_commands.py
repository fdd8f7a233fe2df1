"""What scripts may rely on. Commands, options and keys may be added, but none goes or changes."""

import pytest

from contract import json_keys, make_profiles, read_pins, with_any
from support.options import assert_accepts, options_of
from support.perun import BINARIES, Perun
from support.repository import Repository
from support.store import add, listed

OPTIONS = read_pins("options.txt")
KEYS = read_pins("json-keys.txt")
HEAP = ["alloc_bytes", "alloc_count", "heap_peak", "leaked_bytes"]


@pytest.fixture
def perun(plain_perun):
    return plain_perun


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    perun = Perun(BINARIES["plain"], tmp_path_factory.mktemp("contract"))
    make_profiles(perun)
    return perun


def metrics(perun, profile):
    return [metric["name"] for metric in perun.json("report", profile)["metrics"]]


@pytest.mark.parametrize("command", OPTIONS)
def test_options(filled, command):
    pinned = {word.rstrip("="): word.endswith("=") for word in OPTIONS[command]}
    if command in ("cc", "c++"):  # they pass what they do not know on to clang
        assert pinned.items() <= options_of(filled, command).items()
    else:
        assert_accepts(filled, command.split(), {} if command == "fleet" else pinned)


@pytest.mark.parametrize("changed", [{"--gone": False}, {"--json": True}, {"--metric": False}])
def test_a_changed_option_would_be_noticed(filled, changed):
    with pytest.raises(AssertionError):
        assert_accepts(filled, ["report"], changed)


@pytest.mark.parametrize("line", KEYS)
def test_json_keys(filled, line):
    assert KEYS[line] and not {*KEYS[line]} - with_any(json_keys(filled, line))


def test_a_diff_has_self_costs_and_the_largest_change_first(filled):
    diff = filled.json("diff", "old", "new")
    assert [[row[key] for key in ("name", "base", "target", "verdict", "was")]
            for row in diff["functions"][:2]] == [["f", 1000, 5000, "worse", "f.isra.0"],
                                                  ["h", 0, 900, "worse", None]]


@pytest.mark.parametrize("status, words", [
    (0, ["diff", "old", "new"]),
    (0, ["explain", "old", "new"]),
    (0, ["check", "new", "new"]),
    (0, ["verify", "old", "total > 1"]),
    (1, ["check", "old", "new"]),
    (1, ["verify", "old", "total < 1"]),
    (2, ["check", "old", "absent"]),
    (2, ["report", "a.c"]),
    (2, ["report", "--absent", "old"]),
    (2, ["absent"]),
    (3, ["check", "absent", "new"]),
    (3, ["verify", "old", 'always enter("f")']),
])
def test_exit_statuses(filled, status, words):
    done = filled(*words, status=status)
    assert bool(done.stdout) == (status != 2)
    assert status != 2 or done.stderr.startswith("perun: ")


def test_a_failed_program_gives_its_status_and_its_run_is_kept(perun):
    perun("record", "--with", "time", "--name", "app", "--", "sh", "-c", "exit 7", status=7)
    run, = perun.json("report", "app")["runs"]
    assert (run["failed"], run["exit_status"]) == (True, 7)


def test_where_the_store_is(perun):
    add(perun, "option", "f 1\n", "--store", "option.db")
    add(perun, "variable", "f 1\n")
    add(perun, "directory", "f 1\n", env={"PERUN_STORE": None})
    Repository(perun)
    add(perun, "git", "f 1\n", env={"PERUN_STORE": None})
    for name, path in {"option": "option.db", "variable": perun.store,
                       "directory": ".perun/profiles.db", "git": ".git/perun/profiles.db"}.items():
        assert listed(perun, "--store", path) == {name: [1]}


def test_a_profile_is_a_name_then_a_file_then_a_run_then_a_revision(perun):
    repository = Repository(perun)
    repository.commit()
    add(perun, "first", "run 1\n")
    repository.commit(files={"tracked": "clean"})
    repository.git("tag", "1")
    add(perun, "app", "revision 1\n")
    perun.write("tracked", "dirty")
    add(perun, "app", "dirty 1\n")
    add(perun, "1", "name 1\n")
    file = perun.write("1", "file 1\n")

    def means(profile, **options):
        return ",".join(perun.folded(profile, **options))

    assert [*map(means, ["1", "./1", "run:1", "rev:1", "app@1", "HEAD~1"])] == [
        "name", "file", "run", "revision", "revision", "run"]
    assert means("-", input="input 1\n") == "input"
    perun("rm", "1")
    assert means("1") == "file"
    file.unlink()
    assert means("1") == "run"
    perun("rm", "first")
    assert means("1") == "revision"


@pytest.mark.parametrize("content, names", [
    ("main;f 1\n", ["weight"]),
    ("app 7 1.0: 1000 cycles:ppp: 401000 f (/bin/app)\n", ["cycles", "samples"]),
    ("events: Ir Dr\nfn=f\n1 2 3\n", ["Ir", "Dr"]),
    ('[{"ph": "X", "pid": 1, "tid": 1, "name": "f", "ts": 0, "dur": 2}]', ["time"]),
    ("7,,page-faults,1000,100.00,,\n", ["page-faults"]),
    ("desc: (none)\ncmd: a\ntime_unit: i\nsnapshot=0\ntime=0\nmem_heap_B=8\n"
     "mem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=empty\n", ["heap_peak"]),
])
def test_metrics_of_files(perun, content, names):
    assert metrics(perun, perun.write("file", content))[:len(names)] == names


@pytest.mark.parametrize("collector, names", [
    ("time", ["wall_time", "user_time", "system_time", "peak_rss"]),
    ("heap", HEAP),
    ("dhat", HEAP),
    ("valgrind --flops", ["instructions", "calls", *HEAP, "flop"]),
])
def test_metrics_of_collectors(perun, filled, collector, names):
    perun("record", "--with", *collector.split(), "--", filled.directory / "program")
    now = metrics(perun, "program")
    assert now[0] == names[0] and {*names} <= {*now}


@pytest.mark.parametrize("words, names", [
    ("record --with {} -- ./absent",
     "perf time valgrind heap gdb itt llvm callgrind cachegrind massif dhat memcheck"),
    ("import --format {} /dev/null", "perf-data perf-script perf-stat folded gecko chrome pprof "
                                     "callgrind cachegrind massif dhat memcheck upstream"),
])
def test_names_of_collectors_and_formats(perun, words, names):
    """Each line fails, but only a name that is not known is quoted as the cause."""
    assert [name for name in [*names.split(), "unheard"]
            if f"'{name}'" in perun(*words.format(name).split(), status=None).stderr] == ["unheard"]


def test_formats_that_are_written(filled):
    for name in ("folded", "svg", "gecko", "pprof", "callgrind", "chrome", "csv"):
        assert filled("export", "--format", name, "old").stdout


def test_folded_output(perun):
    trace = '[{"ph": "X", "pid": 1, "tid": 1, "name": "a;b", "ts": 0, "dur": 2}]'
    assert perun("export", "--format", "folded", "-", input=trace).stdout == "a:b 2000\n"
