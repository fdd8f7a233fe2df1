"""Recordings that are cut short, corrupt or out of reach."""

import os
import random
import re
import signal
import struct
import subprocess
import time

import pytest

from support import perf, perf_data as data
from support.reports import losses, totals
from support.users import ordinary_user
from support.workloads import build

SAMPLE = 9


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    directory = tmp_path_factory.mktemp("damage")
    program = build(directory / "stacks", "stacks.c")
    return perf.record(directory / "perf.data", "-g", program, 10).read_bytes()


@pytest.fixture
def refusal(perun):
    """Gives the error for some bytes, from an import into a store that is in use."""
    perun("import", "--name", "earlier", perun.write("earlier.folded", "a;b 1\n"))
    return lambda content: perun.refuses("import", perun.write("bad.data", content))


def patched(content, offset, replacement):
    return content[:offset] + replacement + content[offset + len(replacement):]


def samples_in(content):
    return [(at, size) for at, kind, size in data.record_offsets(content) if kind == SAMPLE]


def test_truncation_anywhere(refusal, whole):
    last, _, size = list(data.record_offsets(whole))[-1]
    cuts = [8, 15, 16, 71, 103, 104, 200, last, last + size, last + size + 8, len(whole) - 1]
    for cut in cuts + random.Random(1).sample(range(8, len(whole)), 25):
        assert re.search(rf"bad.data: offset {cut}: .*(ends|cut)", refusal(whole[:cut]))


@pytest.mark.parametrize("field, value, cause", [
    (6, struct.pack("<H", 0), "size of 0"),
    (6, struct.pack("<H", 7), "size of 7"),
    (6, struct.pack("<H", 65528), "past the end"),
    (0, struct.pack("<I", 0), "type 0"),
    (0, struct.pack("<I", 0xdeadbeef), f"type {0xdeadbeef}"),
    (32, data.words(2**63), "period"),
    (40, data.words(1000), "shorter"),
    (40, data.words(2**61), "shorter"),
], ids=["size-0", "size-7", "size-large", "type-0", "type-large", "period", "depth", "depth-wraps"])
def test_a_corrupt_sample(refusal, whole, field, value, cause):
    samples = samples_in(whole)
    for at, _ in samples[0], samples[len(samples) // 2], samples[-1]:
        line = refusal(patched(whole, at + field, value))
        assert f"bad.data: offset {at}: " in line and cause in line


@pytest.mark.parametrize("field", range(8, 56, 8))
def test_a_corrupt_header(refusal, whole, field):
    for value in 2**64 - 1, 2**63, 3:
        line = refusal(patched(whole, field, data.words(value)))
        assert re.search(r"bad.data: offset \d+: ", line)


def test_random_corruption_is_read_or_refused(perun, whole):
    chance = random.Random(2)
    samples = samples_in(whole)
    regions = [range(8, samples[0][0]), range(samples[0][0], samples[-1][0]),
               range(samples[-1][0], len(whole))]
    for region in regions * 12:
        content = whole
        for at in chance.sample(region, 4):
            content = patched(content, at, chance.randbytes(4))
        done = perun("report", perun.write("bad.data", content), status=None)
        assert done.returncode in (0, 2), done.stderr
        assert not done.returncode or (done.stderr.count("\n"), done.stdout) == (1, "")


def test_a_corrupt_compressed_record(refusal):
    good = data.compressed(data.sample(1, 4096), 1000)[0]
    for bad in patched(good, 8, b"junk"), data.record(83, data.words(999, 0)):
        content = data.as_file([bad])
        assert f"offset {len(content) - len(bad)}: a compressed record" in refusal(content)


@pytest.mark.parametrize("extra", [0, 3, 20])
def test_an_unfinished_file_is_read_to_its_last_whole_record(perun, whole, extra):
    end, _ = samples_in(whole)[20]
    path = perun.write("perf.data", patched(whole, 48, data.words(0))[:end + extra])
    assert "last whole record" in perun("import", "--name", "cut", path).stderr
    assert totals(perun.json("report", "cut"))["samples"] == 20


def test_a_pipe_that_ends_in_a_record(perun):
    content = data.as_pipe(data.sample(time, 4096) for time in range(1, 6))
    report = perun.json("report", "-", input=content[:-9])
    assert (totals(report)["samples"], losses(report)["unfinished"]) == (4, 1)


def test_a_killed_perf(perun, tmp_path):
    perf.require_perf()
    path = tmp_path / "perf.data"
    command = ["perf", "record", "-g", "-e", "cpu-clock", "-m", "8", "--no-bpf-event", "-o", path,
               "--user-callchains", build(tmp_path / "endless", "endless.c")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=perf.environment(path)) as recorder:
        program = int(recorder.stdout.readline())
        while path.stat().st_size < 50000 and recorder.poll() is None:
            time.sleep(0.01)
        recorder.kill()
        os.kill(program, signal.SIGKILL)
    assert "perf is killed" in perun("import", "--name", "killed", path).stderr
    report = perun.json("report", "killed")
    assert totals(report)["samples"] == len(samples_in(path.read_bytes()))
    assert report["functions"][0]["name"] == "keep_busy"


def test_a_file_that_only_root_can_read(perun, whole):
    if os.geteuid():
        pytest.skip("only root can make a file of root's")
    with ordinary_user(perun) as (user, identity):
        user.write("perf.data", whole).chmod(0o600)
        line = user.refuses("import", "perf.data", **identity)
    assert "root" in line and "sudo chown" in line
