"""record --with heap, judged by DHAT, by our Valgrind tool, and by what programs say they did."""

import json
import os
import re
import shutil
import signal
from collections import Counter

import pytest

from support import ledger
from support.perun import BUILD
from support.valgrind import own, snapshots
from support.workloads import build, output_of

SQL = ("CREATE TABLE t AS SELECT value AS id, hex(value * 7919 % 1009) AS key FROM "
       "generate_series(1, 2000); CREATE INDEX i ON t (key); SELECT count(DISTINCT key) FROM t")
BARE = ["-O2", "-fomit-frame-pointer"]


@pytest.fixture(scope="module")
def allocators(tmp_path_factory):
    return build(tmp_path_factory.mktemp("heap") / "allocators", "allocators.cc", "-std=c++17",
                 "-fno-builtin", "-w")


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return build(tmp_path_factory.mktemp("heap") / "paths", "paths.c", *BARE)


@pytest.fixture(scope="module")
def launcher(tmp_path_factory):
    return build(tmp_path_factory.mktemp("heap") / "launcher", "launcher.c", "-D_GNU_SOURCE")


def record(perun, *words, name="run", collector="heap", **options):
    return perun("record", "--with", collector, "--name", name, *words, **options)


def totals(perun, name="run"):
    return {metric["name"]: metric["total"] for metric in perun.json("report", name)["metrics"]}


def below_main(perun, metric="alloc_bytes", name="run", *options):
    return {stack.split(";main;")[1]: value
            for stack, value in perun.folded("--metric", metric, *options, name).items()
            if ";main;" in stack}


def printed_stacks(output):
    expected = Counter()
    for line in output.splitlines():
        stack, size = line.split()
        expected[f"{stack};malloc"] += int(size)
    return expected


def compile_text(perun, name, text, *flags):
    source = perun.write(name, text)
    return build(source.with_suffix(".so" if "-shared" in flags else ""), str(source), *flags)


@pytest.mark.parametrize("workload", ["family", "threads", "sqlite3"])
def test_totals_and_peak_are_those_of_dhat(plain_perun, allocators, workload):
    command = ["sqlite3", ":memory:", SQL] if workload == "sqlite3" else [allocators, workload]
    record(plain_perun, "--", *command)
    plain_perun.environment["VALGRIND_OPTS"] = "--run-cxx-freeres=no --run-libc-freeres=no"
    judged = output_of("valgrind", "--tool=dhat", "--dhat-out-file=/dev/null", "--log-fd=1",
                       *command, env=plain_perun.environment).replace(",", "")
    ours = totals(plain_perun)
    for label, metrics in (("Total", ["alloc_bytes", "alloc_count"]), ("At t-gmax", ["heap_peak"]),
                           ("At t-end", ["leaked_bytes", "leaked_count"])):
        theirs = re.search(rf"{label}: +(\d+) bytes in (\d+) blocks", judged).groups()
        assert [ours[metric] for metric in metrics] == list(map(int, theirs[:len(metrics)]))
    assert ours["alloc_bytes"] == ours["freed_bytes"] + ours["leaked_bytes"]


def test_contexts_are_those_of_the_valgrind_tool(plain_perun, allocators):
    record(plain_perun, allocators, "family")
    record(plain_perun, allocators, "family", name="theirs", collector="valgrind")
    for metric in ("alloc_bytes", "alloc_count", "heap_peak", "leaked_bytes"):
        assert below_main(plain_perun, metric) == below_main(plain_perun, metric, "theirs") != {}
    plain_perun("merge", "--name", "both", "run", "theirs")
    rows = plain_perun.json("report", "both")["functions"]
    [row] = [row for row in rows if row["name"] == "operators"]
    assert row["total"]["freed_bytes"] == sum(range(101, 109)) and row["total"]["instructions"]


def test_frees_and_short_lives(plain_perun, allocators):
    record(plain_perun, allocators, "family")
    freed = {re.sub(r";\w*free$", ";free", stack): value
             for stack, value in below_main(plain_perun, "freed_bytes").items()}
    assert freed["c_family;drop;free"] == 1 + 300000 + 10 + 41 + 128 + 50 + 13 + 60
    assert freed["operators;operator delete[]"] == 103 + 105 + 107
    assert freed["c_family;realloc"] == 21
    short = below_main(plain_perun, "short_lived_count")
    assert short.pop("hold;malloc") == 1 and short.pop("operators;operator new") == 5
    assert sum(short.values()) == 3 + 1  # the arrays, and the last block of c_family()


def test_failed_calls_count_nothing_and_behave_as_ever(plain_perun, allocators):
    record(plain_perun, allocators, "failures")
    found = {stack: value for stack, value in below_main(plain_perun).items()
             if "exception" not in stack}
    assert sorted(found.values()) == [9, 77]
    assert below_main(plain_perun, "leaked_bytes") == {}


@pytest.mark.parametrize("flags", [BARE, ["-O0"], [*BARE, "-no-pie"]], ids=" ".join)
@pytest.mark.parametrize("mode", [[], ["--exact"]], ids=["hashed", "exact"])
def test_every_stack_is_the_one_that_ran(plain_perun, flags, mode):
    program = build(plain_perun.directory / "paths", "paths.c", *flags)
    done = record(plain_perun, *mode, program, 5000)
    assert "warning" not in done.stderr
    expected = printed_stacks(done.stdout)
    assert len(expected) > 4000
    assert below_main(plain_perun, "alloc_bytes", "run", "--focus", "allocate") == expected
    assert all(stack.startswith("_start;") for stack in plain_perun.folded("run"))


@pytest.mark.parametrize("mode", [[], ["--exact"]], ids=["hashed", "exact"])
def test_max_depth_keeps_the_innermost_frames(plain_perun, paths, mode):
    done = record(plain_perun, *mode, "--max-depth", 20, paths, 2000)
    assert "are [truncated]; raise --max-depth" in done.stderr
    start = "_start;__libc_start_main;__libc_start_call_main;main".split(";")
    expected = Counter()
    for stack, size in printed_stacks(done.stdout).items():
        frames = start + stack.split(";")
        expected[";".join(["[truncated]"] * (len(frames) > 20) + frames[-20:])] += size
    assert plain_perun.folded("--focus", "allocate", "run") == expected


def test_hashes_give_the_exact_stacks_of_an_interpreter(plain_perun):
    plain_perun.environment.update(PYTHONMALLOC="malloc", PYTHONHASHSEED="0")
    command = ["setarch", "-R", "/usr/bin/python3", "-S", "-c", "import json, sqlite3, argparse"]
    # A first run changes the access times that Python reads, and so what it allocates.
    record(plain_perun, *command, name="first")
    assert "warning" not in record(plain_perun, *command).stderr
    record(plain_perun, "--exact", *command, name="exact")
    hashed, exact = (plain_perun.folded("--metric", "alloc_count", "--process", "python3", name)
                     for name in ("run", "exact"))
    assert len(hashed) > 2000 and hashed.keys() == exact.keys()
    assert any(";_PyImport_LoadDynamicModuleWithSpec;" in stack or ";dlopen;" in stack
               for stack in hashed)


def test_threads(plain_perun, allocators):
    record(plain_perun, allocators, "threads")
    by_thread = plain_perun.folded("--thread-frames", "--thread", "worker", "run")
    assert sum(by_thread.values()) == 8 * (5000 * 100 + 100000)
    assert all(";start_thread;work;" in stack for stack in by_thread)
    assert sum(value for stack, value in below_main(plain_perun, "freed_bytes").items()
               if ";drop;" in stack) == 8 * 100000


def test_signal_handlers_and_coroutines(plain_perun, allocators):
    done = record(plain_perun, allocators, "stacks")
    [(stack, size)] = plain_perun.folded("--focus", "handle", "run").items()
    assert size == 22
    assert re.search(r"^_start;.*;main;other_stacks;.*raise;.*;handle;hold;malloc$", stack)
    [stack] = plain_perun.folded("--focus", "coroutine", "run")
    assert stack.endswith(";coroutine;hold;malloc")
    assert stack.startswith("[truncated]") == ("no unwind table" in done.stderr)


def test_fork_and_exec(plain_perun, allocators):
    assert "warning" not in record(plain_perun, allocators, "children").stderr
    assert below_main(plain_perun) == {
        "children;malloc": 500, "children;leak;malloc": 3000, "hold;malloc": 3000000}
    assert below_main(plain_perun, "leaked_bytes") == {"children;leak;malloc": 1000}
    assert below_main(plain_perun, "heap_peak") == {"hold;malloc": 3000000}


@pytest.mark.parametrize("way", ["execl", "execle", "execlp", "execv", "execvp", "fexecve",
                                 "execveat", "posix_spawn", "posix_spawnp", "system", "popen"])
def test_a_child_that_cannot_be_watched_is_reported(plain_perun, launcher, way):
    static = compile_text(plain_perun, "static.c", "int main(void) { return 0; }", "-static")
    done = record(plain_perun, launcher, way, "/bin/echo")
    assert done.stdout == "a b\n" and "warning" not in done.stderr
    assert "libperun" not in plain_perun("report", "--json", "run").stdout
    assert "warning" not in record(plain_perun, launcher, way, "/etc/passwd").stderr
    for words in ([static], ["/bin/echo", "cleared"]):
        warnings = re.findall("warning.*", record(plain_perun, launcher, way, *words).stderr)
        assert len(warnings) == 1 and "heap of 1 of the programs" in warnings[0]
        assert f"'{words[0]}'" in warnings[0] or "'/bin/sh'" in warnings[0]


def test_a_library_in_the_place_of_a_closed_one(plain_perun):
    source = "#include <stdlib.h>\nvoid *{0}(void) {{ return malloc({1}); }}\n" \
             "void run(void) {{ free({0}()); }}"
    for name, size in (("one", 100), ("two", 7)):
        compile_text(plain_perun, f"{name}.c", source.format(name, size), "-shared", "-fPIC")
    (plain_perun.directory / "link.so").symlink_to("two.so")
    host = build(plain_perun.directory / "plugins", "plugins.c")
    done = record(plain_perun, host, *["./one.so", "./link.so"] * 3)
    assert len(set(done.stdout.split())) == 1
    assert below_main(plain_perun, "alloc_bytes", "run", "--focus", "run") == {
        "run;one;malloc": 300, "run;two;malloc": 21}
    rows = plain_perun.json("report", "run")["functions"]
    assert {row["object"] for row in rows if row["name"] == "run"} == {"one.so", "two.so"}


def test_code_with_odd_unwind_tables(plain_perun):
    """A library's destructors run below code that has none, and an empty function hides run()."""
    source = plain_perun.write("odd.cc", """#include <cstdlib>
        struct last { ~last() { free(malloc(3)); } } one;
        extern "C" void empty() { __builtin_unreachable(); }
        extern "C" void run() { free(malloc(5)); }""")
    output_of("clang++-22", "-O1", "-fno-builtin", "-shared", "-fPIC", "-fuse-ld=lld", "-o",
              source.with_suffix(".so"), source)
    host = build(plain_perun.directory / "plugins", "plugins.c")
    assert "warning" not in record(plain_perun, host, "./odd.so").stderr
    found = below_main(plain_perun)
    assert found["run;malloc"] == 5
    assert [size for stack, size in found.items() if stack.endswith("~last;malloc")] == [3]


def test_operators_of_libraries_that_a_c_program_opens(plain_perun):
    use = """#include <dlfcn.h>
        extern "C" void run() {
            dlopen("./absent.so", RTLD_LAZY);
            int *volatile block = new int;
            delete block;
            if (!dlerror()) __builtin_trap();
        }"""
    compile_text(plain_perun, "stock.cc", use, "-shared", "-fPIC", "-fno-builtin")
    compile_text(plain_perun, "padded.cc", """#include <cstdlib>
        void *operator new(size_t size) { return (char *)malloc(size + 32) + 32; }
        void operator delete(void *block, size_t) noexcept { free((char *)block - 32); }
        """ + use, "-shared", "-fPIC", "-fno-builtin")
    host = build(plain_perun.directory / "plugins", "plugins.c")
    record(plain_perun, host, "./stock.so", "./padded.so", "./stock.so")
    assert below_main(plain_perun)["run;operator new"] == 4 + 36 + 4
    assert "run;operator new" not in below_main(plain_perun, "leaked_bytes")


def test_an_allocator_with_operators_of_its_own(plain_perun, allocators):
    jemalloc = output_of("gcc", "-print-file-name=libjemalloc.so.2").strip()
    record(plain_perun, allocators, "family", env={"LD_PRELOAD": jemalloc})
    assert own(plain_perun.json("report", "--focus", "operators", "run"), "alloc_bytes") == {
        "operator new": 101 + 102 + 104 + 106 + 108, "operator new[]": 103 + 105 + 107}
    assert below_main(plain_perun, "leaked_bytes") == {"leak;malloc": 6}


def test_the_heap_over_time(plain_perun, allocators):
    record(plain_perun, allocators, "phases")
    steps = snapshots(plain_perun, "run")
    levels = [sum(steps[:end + 1]) // 1000000 for end in range(len(steps))]
    changes = [level for level, before in zip(levels, [None, *levels]) if level != before]
    assert changes == [0, 1, 0, 5, 0, 2, 0]


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL])
def test_a_program_that_dies_loses_nothing(plain_perun, allocators, number):
    done = record(plain_perun, "--ledger", "kept", allocators, "signal", int(number),
                  status=128 + number)
    assert "1 of 1 processes were killed" in done.stderr
    plain_perun("import", "--name", "again", "kept")
    for name in ("run", "again"):
        assert below_main(plain_perun, name=name) == {"hold;malloc": 900000, "leak;malloc": 1234}
        assert "failed" in plain_perun("report", name).stderr


def test_a_kill_at_any_moment_leaves_only_true_stacks(plain_perun, paths):
    for turn in range(1, 5):
        record(plain_perun, "sh", "-c", f"timeout -s KILL 0.0{2 * turn} {paths} 100000 >/dev/null",
               name=f"run{turn}", status=137)
    found = below_main(plain_perun, "alloc_bytes", "run4", "--focus", "allocate")
    rounds = totals(plain_perun, "run4")["alloc_count"] + 1
    assert found and found.keys() <= printed_stacks(output_of(paths, rounds)).keys()
    for turn in range(1, 5):
        assert not {"[unresolved]", "[ambiguous]"} & plain_perun.folded(f"run{turn}").keys()


def test_a_process_that_cannot_extend_the_ledger_runs_on(plain_perun, allocators):
    assert "1 processes stopped counting" in record(plain_perun, allocators, "descriptors").stderr


def test_a_malloc_in_the_program_itself_is_reported(plain_perun):
    # The message of the failure is freed before the library has seen any allocation.
    early = compile_text(plain_perun, "early.c", """#include <dlfcn.h>
        __attribute__((constructor)) void start(void) { dlsym(RTLD_DEFAULT, "absent"); }
        """, "-shared", "-fPIC")
    program = compile_text(plain_perun, "own.c", """void *__libc_malloc(unsigned long);
        void *malloc(unsigned long size) { return __libc_malloc(size); }
        int main(void) { return !malloc(1); }""", "-Wl,--no-as-needed", str(early))
    assert "a malloc of their own" in record(plain_perun, program).stderr


def test_refusals(plain_perun, paths):
    def refusal(*words):
        return plain_perun.refuses("record", "--with", "heap", *words)

    for flag in ("-static", "-static-pie"):
        static = compile_text(plain_perun, "static.c", "int main(void) { return 0; }", flag)
        assert re.search("linked statically.*--with valgrind", refusal(static))
    script = plain_perun.write("script", f"#! {static} -x\n")
    script.chmod(0o755)
    assert "linked statically" in refusal(script)
    setuid = shutil.copy(paths, plain_perun.directory) if os.getuid() == 0 else shutil.which("su")
    if os.getuid() == 0:
        os.chown(setuid, 65534, 65534)
        os.chmod(setuid, 0o4755)
    assert re.search("is setuid.*--with valgrind", refusal(setuid))
    assert "from 2 to 16384" in refusal("--max-depth", "1", paths)
    assert "single run" in refusal("--repeat", "2", "--ledger", "kept", paths)
    assert "cannot write" in refusal("--traces", "no/such", paths)
    assert "cannot create" in refusal("--ledger", "no/such", paths)


def test_an_installation_with_a_space_in_its_path(plain_perun, paths):
    prefix = plain_perun.directory / "my tools"
    for part in ("bin/perun", "lib/perun/libperun-heap.so"):
        (prefix / part).parent.mkdir(parents=True)
        shutil.copy(BUILD / part, prefix / part)
    plain_perun.binary = prefix / "bin/perun"
    done = record(plain_perun, paths)
    assert printed_stacks(done.stdout).items() <= below_main(plain_perun).items()


def test_missing_edges_give_no_wrong_stack(perun, plain_perun, paths):
    expected = printed_stacks(record(plain_perun, "--ledger", "whole", paths, 300).stdout)
    every = list(ledger.records((perun.directory / "whole").read_bytes()))
    edges = [found for found in every if found.kind == ledger.EDGE]
    perun.write("less", ledger.ledger(found for found in every if found not in edges[20::9]))
    assert "are [unresolved]" in perun("report", "less").stderr
    found = below_main(perun, "alloc_bytes", "less", "--focus", "allocate")
    assert 0 < len(found) < len(expected) and found.items() <= expected.items()
    assert totals(perun, "less") == totals(perun)


def test_a_hash_that_fits_twice_is_ambiguous(perun):
    edges = [(0, 2), (2, 3), (2, 4), (2, 4)]
    perun.write("file", ledger.crafted(3, edges, map(ledger.stack_hash, ([2, 3], [2, 4], [3]))))
    assert perun.folded("file") == {"[unknown];[unknown]": 7, "[ambiguous]": 7, "[unresolved]": 7}


def test_a_search_that_explodes_is_given_up(perun):
    edges = [(callee, caller) for callee in (0, 2, 3) for caller in (2, 3)]
    perun.write("file", ledger.crafted(2, edges, [ledger.stack_hash([2, 3])] * 20))
    assert perun.folded("file") == {"[unresolved]": 140}


def test_damaged_ledgers(perun):
    whole = ledger.crafted(1, [(0, 2)], [ledger.stack_hash([2])] * 2)
    assert "offset 0" in perun.refuses("import", perun.write("file", whole[:100]))
    assert re.search(r"offset \d+: a record is malformed",
                     perun.refuses("import", perun.write("file", ledger.crafted(1, [(0, 9)], []))))
    done = perun("report", "--json", perun.write("file", whole[:ledger.PAGE + 304]))
    assert "cut short" in done.stderr and json.loads(done.stdout)["metrics"][0]["total"] == 7
