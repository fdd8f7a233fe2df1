"""Short and interrupted transfers change no result, and a write that fails is never hidden."""

import itertools
import resource
import subprocess

import pytest

from support.commands import CASES, prepared
from support.faults import FOREVER, THOROUGH, Trial
from support.programs import build_spinner, record_spinner
from support.store import listed

CHANGE_THE_STORE = ["import folded", "import store", "merge", "rm", "sql write", "fsck rescue"]
WRITE_RESULTS = [case for case in CASES
                 if not case.startswith("import") and case not in CHANGE_THE_STORE]


def some(cases, *usual):
    return cases if THOROUGH else usual


def size_limit(size):
    """The kernel cuts the write short that crosses it, and fails the next, like a full disk."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize("case", some(CASES, "import zstd", "import store", "import perf-data"))
def test_short_and_interrupted_transfers(plain_perun, injector, case):
    trial = Trial(plain_perun, injector, *prepared(plain_perun, case))
    for kind in ("short", "interrupted"):
        assert trial.run(kind) == trial.expected
        assert trial.log.read_text() or case in WRITE_RESULTS


@pytest.mark.parametrize("case", CHANGE_THE_STORE)
@pytest.mark.parametrize("kind, cause", [("full", "disk is full"), ("broken", "cannot use store")])
def test_the_store_cannot_be_written(plain_perun, injector, case, kind, cause):
    trial = Trial(plain_perun, injector, *prepared(plain_perun, case))
    refusals = 0
    for first in itertools.count(1) if THOROUGH else (4**power for power in itertools.count()):
        for last in (first, FOREVER):
            outcome = trial.run(kind, first, last)
            assert not trial.complaint(outcome, cause), (first, last)
            refusals += outcome.status == 2
        if not trial.log.read_text():
            break
    assert refusals


@pytest.mark.parametrize("case", WRITE_RESULTS)
def test_a_result_does_not_fit(plain_perun, injector, case):
    perun = plain_perun
    trial = Trial(perun, injector, *prepared(perun, case))
    result, = trial.expected.files.values() or [trial.expected.stdout.encode(errors="replace")]
    for room in some([0, len(result) // 2, len(result) - 1], len(result) - 1):
        with (perun.directory / "stdout").open("wb") as stdout:
            outcome = trial.run(stdout=subprocess.PIPE if trial.old_files else stdout,
                                **size_limit(room))
        assert outcome.status == 2 and not trial.complaint(outcome, "File too large")


def test_the_copy_of_a_piped_recording_does_not_fit(perun):
    content = record_spinner(perun.directory, "perf.data").read_bytes()
    message = perun.refuses("import", "-", input=content, **size_limit(len(content) // 2))
    assert "File too large" in message and "TMPDIR" in message


@pytest.mark.parametrize("collector", some(["perf", "valgrind", "heap", "callgrind", "massif"],
                                           "perf", "heap"))
def test_the_files_of_a_collector_do_not_fit(plain_perun, collector):
    perun, scratch = plain_perun, plain_perun.directory / "scratch"
    scratch.mkdir()
    done = perun("record", "--with", collector, "--", build_spinner(perun.directory), 10**6,
                 env={"TMPDIR": scratch}, status=2, **size_limit(200))
    assert done.stderr.splitlines()[-1].startswith("perun: ")
    assert not listed(perun) and not [*scratch.iterdir()]


def test_a_full_disk_is_named_when_recording(plain_perun, injector):
    perun, log = plain_perun, plain_perun.directory / "log"
    record = ["record", "--with", "heap", "--", build_spinner(perun.directory), 1]
    assert "is full; free some space, or set TMPDIR" in perun.refuses(
        *record, env=injector(log, "full"))
    assert "data may be missing" in perun(*record, env=injector(log, "full", FOREVER)).stderr
    assert perun.json("sql", "SELECT kind FROM losses")["rows"] == [{"kind": "full_disk"}]
