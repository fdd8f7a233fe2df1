"""pprof files, read and written. Expected values come from Go's own pprof."""

import gzip
import re
import shutil

import pytest

from support import pprof as wire
from support.perun import BINARIES, Perun
from support.pprof import Crafted, Raw, go, pprof
from support.programs import build_spinner, record_spinner
from support.reports import losses, self_costs, totals
from support.samples import Sample, folded_text, joined, random_samples, script_text, stacks_of
from support.terminal import read_to_end, terminal
from support.workloads import SOURCES, addresses, build_id, code_segment


@pytest.fixture(scope="module")
def from_go(tmp_path_factory):
    """The directory of the profiles that a Go program wrote."""
    directory = tmp_path_factory.mktemp("go")
    go("run", shutil.copy(SOURCES / "profiled.go", directory), directory=directory)
    return directory


@pytest.fixture
def perun(tmp_path):
    """One build is enough where most of the time is Go's."""
    return Perun(BINARIES["sanitized"], tmp_path)


def export(perun, *args, name="out.pb.gz"):
    perun("export", "--format", "pprof", "-o", name, *args)
    return perun.directory / name


def saved(perun, profile, name="in"):
    return perun.write(name, bytes(profile))


def line_costs(perun, *args):
    [function] = perun.json("report", "--annotate", *args)["annotations"]
    return {row["line"]: row["self"] for row in function["lines"] if row["self"]}


def leaf_line(sample):
    return sample.stack[-1][-1] if sample.stack else None


@pytest.mark.parametrize("name, default", [("cpu", "cpu"), ("heap", "inuse_space")])
def test_what_go_writes_is_read_and_written_again(perun, from_go, name, default):
    path = from_go / name
    theirs, report = Raw(path), perun.json("report", path)
    assert totals(report) == theirs.totals() and report["metrics"][0]["name"] == default
    assert not losses(report)
    assert perun.folded(path) == theirs.folded(default)
    perun("import", "--name", "go", path)
    ours = Raw(export(perun, "go"))
    assert ours.types == [*theirs.types[:-1], theirs.types[-1].removesuffix("[dflt]") + "[dflt]"]
    for metric in theirs.names:
        assert perun.folded("--inline", "-m", metric, "go") == theirs.folded(metric, inline=True)
        for key in (leaf_line, lambda sample: (
                tuple(tuple(line[0] for line in location) for location in sample.stack),
                tuple(sorted(sample.labels.items())))):
            assert ours.sum_by(metric, key) == theirs.sum_by(metric, key)


def test_inlined_frames_lines_and_labels_of_go(perun, from_go):
    def mine(*args):
        stacks = perun.folded("--focus", "main.allocate", *args, from_go / "heap")
        return {stack.split("main.main;")[1]: size for stack, size in stacks.items()}

    assert mine() == {"main.allocate": 409600}
    assert mine("--inline") == {"main.allocate;main.inlined": 409600}
    line = (SOURCES / "profiled.go").read_text().split("return make")[0].count("\n") + 1
    assert line_costs(perun, "main.inlined", "--inline", from_go / "heap") == {line: 409600}
    labelled = Raw(from_go / "cpu").sum_by("cpu", lambda sample: sample.labels.get("thread"))
    assert sum(perun.folded("--thread", "worker", from_go / "cpu").values()) == labelled["worker"]


def test_threads_and_times_are_labels(perun):
    samples = random_samples(3, 100)
    source = perun.write("in", script_text(samples))
    path = export(perun, source)
    raw = Raw(path)
    assert raw.types == ["samples/count", "cpu-clock/nanoseconds[dflt]"]
    assert raw.folded("cpu-clock") == joined(stacks_of(samples))
    assert sorted((int(s.labels["timestamp"].split()[0]), s.labels["pid"], s.labels["tid"],
                   s.labels["thread"], *s.values.values()) for s in raw.samples) == [
        (1000 * s.time, str(s.pid), str(s.tid), s.comm, 1, s.period) for s in samples]
    wanted = sum(sample.tid == 11 and sample.time <= 50_000 for sample in samples)
    focused = export(perun, "--thread", 11, source, name="focused")
    top, _ = go("tool", "pprof", "-top", "-sample_index=samples", "-tagfocus=timestamp=:50000us",
                focused, directory=perun.directory)
    assert f"accounting for {wanted}," in top
    for options in (["--time", "10ms..30ms"], ["--process", 20], ["-m", "samples"]):
        assert perun.folded("--thread-frames", *options, path) == perun.folded(
            "--thread-frames", *options, source)
    diff = perun.json("diff", source, path)
    assert diff["stacks"]["same"] == sum(diff["stacks"].values()) == len(stacks_of(samples))
    assert not diff["unpaired_metrics"]


def test_a_recording_keeps_lines_binary_and_build_id(perun):
    recording = record_spinner(perun.directory, "perf.data", "-g", count=20_000_000)
    path, program = export(perun, recording), perun.directory / "spinner"
    raw = Raw(path)
    assert raw.totals() == totals(perun.json("report", recording))
    assert f"{program} {build_id(program)} " in raw.mappings.splitlines()[0]
    spinning = raw.sum_by("samples", leaf_line)["spin", f"{program}.c", 3]
    assert re.search(rf"{spinning} +{spinning} +3:static void spin",
                     pprof(path, "-list=^spin$", "-sample_index=samples"))
    assert line_costs(perun, "spin", "-m", "samples", path) == {3: spinning}


def test_addresses_are_named_from_the_binary_that_ran(perun):
    program, base = build_spinner(perun.directory), 0x5555_0000_0000
    offset, start, _ = code_segment(program)

    def report(path, identity):
        profile = Crafted("n/count")
        mapping = profile.mapping(str(path), identity, base + start, offset)
        profile.sample([profile.location(mapping=mapping, address=base + addresses(program)[name])
                        for name in ("main", "left", "spin")], 5)
        return perun.json("report", saved(perun, profile.sample([profile.location(address=9)], 2)))

    found = report(program, build_id(program))
    assert self_costs(found, "n") == {("spinner", "spin"): 5, ("[unknown]", "[unknown]"): 2}
    assert losses(found) == {"unmapped": 1}
    assert perun.folded("in")["main;left;spin"] == 5 and line_costs(perun, "spin", "in") == {3: 5}
    for path, identity, loss in [(program, "ab" * 20, "rebuilt_binary"),
                                 (program, "", "unverified_binary"),
                                 (perun.directory / "gone/spinner", "", "missing_binary")]:
        found = report(path, identity)
        assert self_costs(found, "n")["spinner", "[unknown]"] == 5 and losses(found)[loss] == 3
    assert perun.folded("--symfs", perun.directory, "in")["main;left;spin"] == 5


def test_a_build_id_of_32_bytes_identifies_its_binary(perun):
    identity = bytes(range(1, 33)).hex()
    program = build_spinner(perun.directory, f"-Wl,--build-id=0x{identity}")
    offset, start, _ = code_segment(program)
    for stated, name in (identity, "spin"), ("ab" * 32, "[unknown]"):
        profile = Crafted("n/count")
        mapping = profile.mapping(str(program), stated, start, offset)
        profile.sample([profile.location(mapping=mapping, address=addresses(program)["spin"])], 5)
        found = perun.json("report", saved(perun, profile))
        assert self_costs(found, "n") == {("spinner", name): 5}
        assert losses(found) == ({} if stated == identity else {"rebuilt_binary": 1})


def test_a_diff_by_pprof_has_negative_values(perun):
    base, target = (export(perun, perun.write("in", text), name=name) for name, text in
                    [("base", "main;a 10\nmain;b 3\n"), ("target", "main;a 4\nmain;c 1\n")])
    go("tool", "pprof", "-proto", "-output=diff", "-diff_base", base, target,
       directory=perun.directory)
    changes = {"main;a": -6, "main;b": -3, "main;c": 1}
    assert perun.folded("diff") == changes
    assert totals(perun.json("report", "diff")) == {"weight": -8}
    raw = Raw(export(perun, "diff"))
    assert raw.folded("weight") == changes
    assert raw.sum_by("weight", lambda s: s.labels.get("pprof::base")) == {"true": -13, None: 5}


def test_sample_types(perun):
    profile = Crafted("a/microseconds", "b/nanoseconds", "a/bytes", "/count")
    profile.sample("f", 1, 2, 3, 4)

    def metrics(path):
        return [(m["name"], m["unit"], m["total"]) for m in perun.json("report", path)["metrics"]]

    assert metrics(saved(perun, profile)) == [("value", "count", 4), ("a", "microseconds", 1),
                                              ("b", "ns", 2), ("a#2", "bytes", 3)]
    assert metrics(saved(perun, profile.add(wire.DEFAULT_TYPE, "b")))[0] == ("b", "ns", 2)
    assert metrics(export(perun, "--metric", "a", "in"))[0] == ("a", "microseconds", 1)
    assert "Type: a\n" in pprof(perun.directory / "out.pb.gz", "-top")
    assert re.search(r"^a +1.00 us$", perun("report", "in").stdout, re.M)


@pytest.mark.parametrize("types, period, values, verdicts", [
    ("samples/count cpu/nanoseconds", None, [1, 10**7], ["unclear", "worse"]),
    ("cpu/nanoseconds", "cpu/nanoseconds", [10**7], ["unclear", "worse"]),
    ("alloc_objects/count alloc_space/bytes", "space/bytes", [10**5, 10**7], ["unclear", "worse"]),
    ("alloc_objects/count alloc_space/bytes", "space/bytes", [1, 10**12], ["unclear", "worse"]),
    ("delay/nanoseconds", None, [10**7], ["unclear", "unclear"]),
], ids=range(5))
def test_verdicts_rest_on_the_samples_behind_values(plain_perun, types, period, values, verdicts):
    def with_samples(count, again):
        profile = Crafted(*types.split()).sample("f", *(value * count for value in values))
        if period:
            profile.add(wire.PERIOD_TYPE, profile.type(period)).add(wire.PERIOD, 10**7)
        path = saved(plain_perun, profile, str(count))
        return export(plain_perun, path, name=f"{count}.gz") if again else path

    for again in (False, True):
        assert [plain_perun.json("diff", with_samples(2 * count, again),
                                 with_samples(3 * count, again))["functions"][0]["verdict"]
                for count in (1, 1000)] == verdicts


def test_labels_of_other_profilers(perun):
    profile = Crafted("n/count")
    profile.sample("a", 1, cpu=2, timestamp=(1000, "ms"), **{"thread id": "7", "thread name": "w"})
    profile.sample("b", 2, end_timestamp_ns=3 * 10**9, z="1", size=(5, "kB"), tid=8)
    profile.sample("c", 4, task="t", pid=0).sample("d", 8, cpu=3, tid="main", long="x" * 5000)
    report = perun.json("report", saved(perun, profile))
    assert losses(report) == {"untimed": 2, "cut_labels": 2}
    assert perun.folded("--thread", "w", "in") == perun.folded("--thread", 7, "in") == {"a": 1}
    assert perun.folded("--time", "2s..", "in") == {"b": 2}
    assert "not all of 'n' has times" in perun("export", "-f", "pprof", "-o", "out", "in").stderr
    assert [sample.labels for sample in Raw(perun.directory / "out").samples] == [
        {"tid": "7", "thread": "w"}, {"tid": "8", "size": "5 kB", "z": "1"},
        {"pid": "0", "task": "t"}, {"task": f"cpu=3, long={'x' * 4096}"}]


def test_any_order_ids_and_encoding(perun):
    profile = Crafted("n/count", step=2**60 + 1)
    first, second = (profile.location((name, file)) for name, file in
                     [("_ZN1a1fEv", "/src/a.cc"), ("nul\0\udcff", "")])
    unpacked = [(1, second), (2, 3), (1, first), (9, b"new")]
    profile.add(wire.SAMPLE, b"".join(wire.field(*one) for one in unpacked))
    profile.sample([], 2).add(wire.COMMENT, "hello").add(wire.DROP_FRAMES, "x.*")
    profile.add(wire.START, 86400 * 10**9).add(99, b"new")
    stacks = {"a::f;nul\\x00\udcff": 3, "[root]": 2}
    backwards = profile.string_table() + b"".join(reversed(profile.records))
    for content in (bytes(profile), backwards, gzip.compress(backwards)):
        assert perun.folded("-", input=content) == stacks
    report = perun.json("report", saved(perun, profile))
    assert report["runs"][0]["labels"] == {"comment": "hello"}
    assert losses(report) == {"drop_frames": 1}
    raw = Raw(export(perun, "in"))
    assert raw.folded("n") == stacks
    assert "Comment: hello\n" in raw.text and "1970-01-02" in raw.text


def test_static_namesakes_stay_apart(perun):
    profile = Crafted("n/count")
    for cost, file in enumerate(["/src/a.c", "/src/b.c"], 1):
        profile.sample([profile.location(("init", file, 1))], cost)
    for path in (saved(perun, profile), export(perun, "in")):
        assert {f["file"]: f["self"]["n"] for f in perun.json("report", path)["functions"]} == {
            "a.c": 1, "b.c": 2}


def test_means_are_rounded_and_decimals_are_kept(perun):
    for run in ([Sample((str(i),), 1, i) for i in range(9)], [Sample("g", 3)], [Sample("g")]):
        perun("import", "--name", "app", perun.write("in", script_text(run)))
    warnings = perun("export", "--format", "pprof", "-o", "out", "app").stderr
    assert "'cpu-clock' is rounded" in warnings and "times of several runs" in warnings
    assert Raw(perun.directory / "out").totals() == {"cpu-clock": 4, "samples": 4}  # 13/3 and 11/3
    path = export(perun, perun.write("in", "a 0.25\nb 3\n"))
    assert Raw(path).types == ["weight/count/100[dflt]"]
    assert perun.folded(path) == {"a": 0.25, "b": 3}


def test_output_is_gzipped_once_and_not_for_a_terminal(perun):
    source = perun.write("in", folded_text({("a", "b"): 1}))
    piped = perun("export", "--format", "pprof", source).stdout.encode(errors="surrogateescape")
    for name in ("out", "out.gz"):
        assert export(perun, source, name=name).read_bytes() == piped
    assert gzip.decompress(piped).startswith(b"\n")
    with terminal() as (screen, device):
        done = perun("export", "--format", "pprof", source, stdout=device, status=2)
        device.close()
        assert "--output" in done.stderr and not read_to_end(screen)
    assert "No space" in perun.refuses("export", "--format", "pprof", "-o", "/dev/full", source)


def good():
    return Crafted("n/count").sample("f", 1)


def deep(frames, inlined):
    profile = Crafted("n/count")
    return profile.sample([profile.location(*[("f",)] * inlined)] * frames, 1)


DAMAGED = {
    "cut short": lambda: bytes(good())[:-1],
    "without its strings": lambda: b"".join(good().records),
    "string 3 is named": lambda: bytes(good())[:-3],
    "first string is not empty": lambda: b"".join(good().records) + wire.field(wire.STRING, b"a"),
    "files were joined": lambda: gzip.compress(bytes(good())) * 2,
    "no location 7": lambda: good().sample([7], 1),
    "no function 7": lambda: good().add(wire.LOCATION, wire.message(5, 0, 0, wire.message(7))),
    "2 values for 1": lambda: good().sample("f", 1, 2),
    "no valid Sample": lambda: good().add(wire.SAMPLE, b"\x0a\x7f"),
    "no field of a pprof file": lambda: bytes(good()) + bytes(9),
    "limit of 2^63": lambda: good().sample("f", -2**63),
    "limit of 16 MiB": lambda: bytes(good()) + b"\x12" + wire.varint(2**40),
    "limit of 100000": lambda: deep(101, 1000),
    "limit of 1024": lambda: deep(1, 1025),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damage(perun, cause):
    message = perun.refuses("import", saved(perun, DAMAGED[cause]()))
    assert cause in message and re.search(r"in: offset \d+: ", message)


def test_no_samples(perun):
    assert "no samples" in perun.refuses("import", saved(perun, Crafted("n/count")))


def test_the_deepest_stack(perun):
    path = export(perun, saved(perun, deep(100, 1000)))
    assert perun.folded("--inline", path) == {";".join("f" * 100_000): 1}


@pytest.mark.parametrize("text", ["\n\n\nab 2\n", "2\n", "H 1\n", "\"a\" 1\n", "`a;x 1\n", "Z\n"])
def test_text_is_not_taken_for_pprof(plain_perun, text):
    for encoding in ("utf-8", "utf-16-le"):
        content = (text.replace("\n", " 1\n") if len(text) == 2 else text) * 300
        assert len(plain_perun.folded("-", input=content.encode(encoding))) == 1
