"""Stacks without frame pointers, judged by perf's own unwinder."""

import shutil
import struct
from collections import Counter

import pytest

from support import perf
from support import perf_data as data
from support.reports import losses, self_costs
from support.workloads import SOURCES, addresses, build, output_of

DWARF = "-F 999 -e cpu-clock:u --call-graph dwarf"
CUT = "[truncated]"


def without_frame_pointers(directory, *flags):
    return build(directory / "frames", "frames.c", "-O2", "-fomit-frame-pointer", *flags)


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return without_frame_pointers(tmp_path_factory.mktemp("dwarf"))


@pytest.fixture(scope="module")
def recording(frames):
    return perf.record(frames.with_name("perf.data"), DWARF, frames, 40)


def agreement(perun, path):
    """The share of samples whose stack is perf's, by the frames that perf can name."""
    def plain(names):
        return tuple(name for name in names
                     if name not in (CUT, "[unknown]") and not name.endswith("@plt"))

    ours = Counter()
    for stack, count in perun.folded("--metric", "samples", path).items():
        ours[plain(stack.split(";"))] += count
    theirs = Counter(plain(frame.name.replace(";", ":") for frame in sample.frames)
                     for sample in perf.script(path))
    assert theirs.total() == ours.total() > 100
    return (ours & theirs).total() / theirs.total()


def callers_of_leaf(perun, *profile):
    return {stack.removesuffix(";leaf") for stack in perun.folded(*profile)
            if stack.endswith(";leaf")}


def test_stacks_equal_perfs(perun, recording):
    assert agreement(perun, recording) >= 0.99


def test_a_compilers_stacks_equal_perfs(plain_perun, tmp_path):
    """The compiler proper, as perf's unwinder may keep the mappings of a process's parent."""
    output_of("g++", "-E", "-include", "regex", "-o", tmp_path / "a.ii", SOURCES / "shapes.cc")
    path = perf.record(tmp_path / "perf.data", DWARF,
                       output_of("g++", "-print-prog-name=cc1plus").strip(), "-quiet", "-O2",
                       "-fpreprocessed", "-o", tmp_path / "a.s", tmp_path / "a.ii")
    assert agreement(plain_perun, path) >= 0.99


def test_each_kind_of_frame_reaches_its_root(perun, recording):
    stacks = {stack.rsplit(";", 1)[-1]: stack.split(";")
              for stack in callers_of_leaf(perun, recording)}
    for name in "variable_frame", "realigned_frame", "on_signal", "compare":
        assert stacks[name][0] == "_start" and "main" in stacks[name]
    assert "clone" in stacks["in_thread"][0]


def test_a_short_copy_is_marked_and_counted(perun, recording):
    stacks = perun.folded("--metric", "samples", recording)
    assert stacks[f"{CUT};huge_frame;leaf"] > 10
    cut = sum(count for stack, count in stacks.items() if stack.startswith(CUT))
    found = losses(perun.json("report", recording))
    assert cut - found.get("no_unwind_info", 0) <= found["short_stack_copy"] <= cut


def test_tables_in_a_separate_debug_file(perun, tmp_path):
    program = without_frame_pointers(tmp_path, "-fno-asynchronous-unwind-tables")
    output_of("objcopy", "--only-keep-debug", "--compress-debug-sections", program, "frames.debug",
              cwd=tmp_path)
    output_of("objcopy", "--strip-debug", "--add-gnu-debuglink=frames.debug", program, cwd=tmp_path)
    path = perf.record(tmp_path / "perf.data", f"{DWARF} -N", program, 20)
    assert any(stack.endswith("main;realigned_frame") for stack in callers_of_leaf(perun, path))
    before = self_costs(perun.json("report", path))

    (tmp_path / "frames.debug").unlink()
    report = perun.json("report", path)
    assert self_costs(report) == before
    assert losses(report)["no_unwind_info"] >= before["frames", "leaf"]


def test_broken_tables_cost_only_the_callers(perun, tmp_path, frames):
    program = shutil.copy(frames, tmp_path)
    path = perf.record(tmp_path / "perf.data", f"{DWARF} -N", program, 20)
    before = self_costs(perun.json("report", path))
    output_of("objcopy", "-O", "binary", "-j", ".eh_frame", program, tmp_path / "table")
    table, content = (tmp_path / "table").read_bytes(), frames.read_bytes()
    (tmp_path / "copies").mkdir()
    (tmp_path / "copies/frames").write_bytes(content.replace(table, b"\xa5" * len(table)))
    done = perun("import", "--name", "broken", "--symfs", tmp_path / "copies", path)
    assert "broken unwind tables in frames" in done.stderr
    assert self_costs(perun.json("report", "broken")) == before


@pytest.mark.parametrize("flag, chosen", [("-fomit-frame-pointer", True),
                                          ("-fno-omit-frame-pointer", False)])
def test_record_picks_dwarf_for_lack_of_frame_pointers(perun, tmp_path, flag, chosen):
    perf.require_perf()
    program = build(tmp_path / "bin/frames", "frames.c", "-O2", flag)
    path = f"{program.parent}:{perun.environment['PATH']}"
    errors = perun("record", "frames", 20, env={"PATH": path}).stderr
    assert ("recorded with --call-graph dwarf" in errors) == chosen
    assert any(stack.endswith("main;variable_frame") for stack in callers_of_leaf(perun, "frames"))


def test_record_picks_dwarf_for_a_small_program_with_a_large_library(perun, tmp_path):
    """Rust's library has frame pointers, and its programs have none."""
    perf.require_perf()
    library = build(tmp_path / "library.o", "frames.c", "-c", "-Dmain=work")
    source = perun.write("main.c", "int work(int, char **);\n"
                         "int main(int count, char **words) { return work(count, words); }")
    program = build(tmp_path / "small", str(source), str(library), "-fomit-frame-pointer")
    assert "recorded with --call-graph dwarf" in perun("record", program, 5).stderr


def test_a_32_bit_vdso_is_not_blamed_on_another_kernel(perun):
    path = perun.write("perf.data", data.as_file(
        [data.mmap(1, "[vdso]", 0xf7000000, 0x2000), data.sample(2, 0xf7000500)]))
    assert losses(perun.json("report", path))["vdso32"] == 1


def test_a_short_copy_of_jit_frames_is_not_blamed_on_unwind_tables(perun):
    registers, stack, code, top = 1 << 12, 1 << 13, 0x10000, 0x7ff000000000
    attr = bytearray(data.attr())
    struct.pack_into("<Q", attr, 24, struct.unpack_from("<Q", attr, 24)[0] | registers | stack)
    struct.pack_into("<QI", attr, 80, 0xfff, 16)
    state = data.words(2, *[0] * 6, top + 64, top, code, 0, 0, 0) + data.words(16, 0, 0, 16)
    path = perun.write("perf.data", data.as_file(
        [data.mmap(1, "//anon", code, 0x1000),
         data.record(9, data.sample(2, code)[8:] + state, data.USER)], [bytes(attr)]))
    assert losses(perun.json("report", path)) == {"generated_code": 1, "short_stack_copy": 1}


@pytest.mark.parametrize("depth, root", [(2, ""), (32, f"{CUT};")])
def test_call_stacks_from_the_last_branch_record(perun, tmp_path, depth, root):
    """Few machines have one, so the recording is written here."""
    program = build(tmp_path / "stacks", "stacks.c")
    at = addresses(program)
    branch_stack, call_stack = 1 << 11, 1 << 11
    attr = bytearray(data.attr())
    struct.pack_into("<Q", attr, 24, struct.unpack_from("<Q", attr, 24)[0] | branch_stack)
    struct.pack_into("<Q", attr, 72, call_stack)
    calls = [(at["outer"] + 9, at["hot_one"], 0)] + [(at["main"] + 9, at["outer"], 0)] * (depth - 1)
    body = data.sample(5, at["hot_one"] + 4, 0xbad)[8:] + data.words(depth, *sum(calls, ()))
    path = perun.write("perf.data", data.as_file(
        [data.load(1, program), data.record(9, body, data.USER)], [bytes(attr)]))
    assert perun.folded(path) == {f"{root}{'main;' * (depth - 1)}outer;hot_one": 1}
