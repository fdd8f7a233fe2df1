"""The plugin and the script hook give what the native reader gives, or fail loudly."""

import os
import signal
import subprocess
import time

import pytest

from support import inside_perf, perf
from support import perf_data as data
from support.inside_perf import PLUGIN, WAYS
from support.perun import BUILD, ROOT
from support.reports import losses, self_costs, totals
from support.workloads import addresses, build, output_of

each_way = pytest.mark.parametrize("way", WAYS)


@pytest.fixture
def perun(plain_perun):
    return plain_perun


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return build(tmp_path_factory.mktemp("inside") / "frames", "frames.c", "-O2")


@pytest.fixture(scope="module")
def recording(frames):
    return perf.record(frames.with_name("perf.data"), "-g", frames, 20)


def check_same(perun, path, *filters):
    """Samples taken during an exec have frames of the old program, which only perf still knows."""
    for view in [], ["--inline"]:
        view += ["--exclude", "*execve*"]
        assert perun.folded(*view, "inside") == perun.folded(*view, *filters, path)
    assert totals(perun.json("report", "inside")) == totals(perun.json("report", *filters, path))


@each_way
@pytest.mark.parametrize("options", ["-g", "", "-g -z", "-g -e cpu-clock,page-faults",
                                     "-g --user-callchains -F 20000"])
def test_the_same_tree(perun, tmp_path, frames, way, options):
    path = perf.record(tmp_path / "perf.data", options, frames, 20)
    assert "run 1 as 'inside'" in inside_perf.run(perun, way, path, "name=inside", "inline")
    check_same(perun, path)


@each_way
def test_a_pipe(perun, tmp_path, frames, way):
    path = perf.record(tmp_path / "pipe.data", "-g", frames, 20, pipe=True)
    inside_perf.run(perun, way, "-", "name=inside", "inline", input=path.read_bytes())
    check_same(perun, path)


@each_way
def test_a_library_that_takes_anothers_place(perun, tmp_path, way):
    libraries = [build(tmp_path / f"lib{name}.so", "library.c", "-shared", "-fPIC",
                       f"-DWORK=hot_{name}") for name in ("one", "two")]
    path = perf.record(tmp_path / "perf.data", "-g", build(tmp_path / "loader", "loader.c"),
                       *libraries)
    inside_perf.run(perun, way, path, "name=inside", "inline")
    check_same(perun, path)


@each_way
def test_perfs_filters_apply(perun, recording, way):
    tid = next(sample.tid for sample in perf.script(recording) if sample.tid != sample.pid)
    inside_perf.run(perun, way, recording, "name=inside", "inline", options=["--tid", tid])
    check_same(perun, recording, "--thread", tid)


@each_way
def test_the_run_is_described(perun, recording, way):
    inside_perf.run(perun, way, recording, "store=other.db", "label=host=a=b")
    run, = perun.json("report", "--store", "other.db", "frames")["runs"]
    assert (run["labels"], run["kernel"]) == ({"host": "a=b"}, os.uname().release)
    assert not perun.store.exists()


def test_dwarf_goes_through_the_hook_alone(perun, tmp_path, frames):
    path = perf.record(tmp_path / "perf.data", "-F 999 --call-graph dwarf", frames, 20)
    pipe = perf.record(tmp_path / "pipe.data", "-F 999 --call-graph dwarf", frames, 5, pipe=True)
    for source, content in (path, b""), ("-", pipe.read_bytes()):
        assert "'perun import" in inside_perf.run(perun, "plugin", source, status=2, input=content)
    assert not perun.store.exists()
    inside_perf.run(perun, "hook", path, "name=inside")
    assert perun.folded("--focus", "leaf", "inside") == perun.folded("--focus", "leaf", path)


@each_way
def test_a_stray_number_among_user_frames_is_not_the_kernels(perun, tmp_path, way):
    program = build(tmp_path / "stacks", "stacks.c", "-no-pie")
    at = addresses(program)
    path = perun.write("perf.data", data.as_file(
        [data.load(1, program),
         data.sample(time.monotonic_ns() + 10**10, at["hot_one"] + 4, 0x8899aabbccddeeff)]))
    assert "kernel" not in inside_perf.run(perun, way, path, "name=inside")
    assert perun.folded("inside") == {"[unknown];hot_one": 1}


def test_the_hook_undoes_perfs_inlining(perun, recording):
    inside_perf.run(perun, "hook", recording, "name=inside", options=["--inline"])
    assert perun.folded("--focus", "leaf", "inside") == perun.folded("--focus", "leaf", recording)


@each_way
@pytest.mark.parametrize("arguments, options, cause", [
    (["nmae=x"], [], "unknown argument 'nmae=x'"),
    (["name=./x"], [], "./x"),
    (["store=/dev/null/x.db"], [], "/dev/null"),
    ([], ["--tid", "1"], "no samples"),
])
def test_a_failure_ends_perf(perun, recording, way, arguments, options, cause):
    errors = inside_perf.run(perun, way, recording, *arguments, options=options, status=2)
    assert "perun: nothing was stored" in errors and cause in errors
    assert not perun.store.exists()


@each_way
def test_nothing_is_stored_when_perf_fails(perun, tmp_path, frames, way):
    content = perf.record(tmp_path / "pipe.data", "-g -m4", frames, 20, pipe=True).read_bytes()
    errors = inside_perf.run(perun, way, "-", input=content + bytes(64), status=2)
    assert "perf failed" in errors and not perun.store.exists()


@each_way
def test_a_pipe_that_is_cut_short_says_so(perun, tmp_path, frames, way):
    content = perf.record(tmp_path / "pipe.data", "-g", frames, 5, pipe=True).read_bytes()
    # Records are whole words, so this is within one.
    for source, fed, is_cut in (("-", content, False), ("-", content[:-3], True),
                                (perun.write("cut.data", content[:-3]), b"", True)):
        assert ("cut short" in inside_perf.run(perun, way, source, input=fed)) == is_cut


def test_an_interrupted_run_says_so(perun, tmp_path, frames):
    content = perf.record(tmp_path / "pipe.data", "-g -m4", frames, 100, pipe=True).read_bytes()
    with subprocess.Popen(
            inside_perf.command("plugin", "-", "name=part"), env=perun.environment,
            stdin=subprocess.PIPE, stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        # This is more than a pipe holds, so perf has read most of it when the write returns.
        process.stdin.write(content)
        process.stdin.flush()
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
    assert losses(perun.json("report", "part"))["interrupted"] == 1


def test_the_newer_interface_gets_its_locations_back(perun, tmp_path):
    """Debian's perf has the older one, so a small host plays the newer."""
    program = build(tmp_path / "stacks", "stacks.c")
    host = build(tmp_path / "host", "../e2e/dlfilter_host.c", "-ldl")
    at = addresses(program)
    counts = output_of(host, PLUGIN, program, at["hot_one"] + 4, at["outer"] + 4,
                       env=perun.environment)
    asked, released = map(int, counts.split())
    assert asked == released > 0
    assert perun.folded("host") == {"outer;hot_one": 7}


def test_perf_finds_what_is_installed_for_it(perun, tmp_path, frames):
    place = tmp_path / "perf core"
    output_of("make", "-s", "-C", ROOT, f"BUILD={BUILD}", f"PERF_EXEC_DIR={place}",
              "integrate-perf", env={"PATH": os.environ["PATH"]})
    place = place.rename(tmp_path / "perf-core")

    def script(*words):
        return output_of("perf", "script", *words, cwd=tmp_path,
                         env={**perun.environment, "PERF_EXEC_PATH": str(place)})

    assert "perun.so" in script("--list-dlfilters") and "perun" in script("--list")
    script("record", "perun", "-o", "perf.data", frames, 10)
    script("report", "perun", "name=hook", "label=a=b c", "-i", "perf.data")
    script("--dlfilter", "perun.so", "--dlarg", "name=plugin")
    assert self_costs(perun.json("report", "hook"))["frames", "leaf"] > 0
    assert perun.folded("hook") == perun.folded("plugin")
