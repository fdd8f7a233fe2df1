"""Real "perf stat" under real locales. The judge is the raw counts that its -v prints."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from support.perf import metric_of, require_perf
from support.reports import losses, totals

LOCALES = ["en_US.UTF-8", "de_DE.UTF-8", "fr_FR.UTF-8", "fr_FR.ISO-8859-1", "en_IN.UTF-8",
           "de_CH.UTF-8", "ps_AF.UTF-8", "cmn_TW.UTF-8", "unm_US.UTF-8"]
FORMS = [[], ["-j"], ["-x,"], ["-x;"], ["-x", "\t"], ["-x", " "], ["-x:"], ["-x."], ["-x", " | "]]
FAULTS = "software/config=2,period=1000/u"
EVENTS = ["-e", f"task-clock:u,{FAULTS},duration_time"]
WORK = ["sh", "-c", "x=$(seq 700000); echo result 12"]


@pytest.fixture(scope="session")
def locales(tmp_path_factory):
    if not Path("/usr/share/i18n/locales/de_DE").exists():
        pytest.skip("the sources of locales are not installed")
    directory = tmp_path_factory.mktemp("locales")
    for name in LOCALES:
        language, encoding = name.split(".")
        # Only its numbers: sorting rules take minutes to compile. Status 1 says that they lack.
        done = subprocess.run(["localedef", "-c", "-f", encoding, directory / name], text=True,
                              input=f'LC_NUMERIC\ncopy "{language}"\nEND LC_NUMERIC\n',
                              capture_output=True)
        assert done.returncode <= 1, done.stderr
    return directory


def stat(perun, *args, **environment):
    """Write perf's output to the file "stat", and give the raw counts, as {event: [count]}."""
    require_perf()
    done = subprocess.run(["perf", "stat", "-v", "-o", "stat", *EVENTS, *map(str, args)],
                          cwd=perun.directory, capture_output=True, timeout=120,
                          env={"PATH": os.environ["PATH"], **environment})
    assert done.returncode == 0, done.stderr
    path = perun.directory / "stat"
    raw = re.compile(rb"^(\S+): (\d+) \d+ \d+\n", re.M)
    counts = {}
    for event, count in raw.findall(done.stderr + path.read_bytes()):
        counts.setdefault(event.decode(), []).append(int(count))
    path.write_bytes(re.sub(rb"(?m)^(\S+:( -?\d+:)? \d+ \d+ \d+|\[ perf stat.*)\n", b"",
                            path.read_bytes()))
    return counts


@pytest.mark.parametrize("locale", LOCALES)
def test_every_form_in_a_locale(perun, locales, locale):
    duration = metric_of("duration_time")
    for form in FORMS:
        counts = stat(perun, *form, *WORK, LOCPATH=str(locales), LC_NUMERIC=locale)
        if not form:
            assert str(counts[duration][0]).encode() not in (
                perun.directory / "stat").read_bytes().split(), "the locale did not take effect"
        report = perun.json("report", "stat")
        found = totals(report)
        assert [found[FAULTS]] == counts[FAULTS] and found[FAULTS] > 1000, form
        assert [found[duration]] == counts[duration], form
        assert [found["task-clock:u"]] == approx(counts["task-clock:u"], abs=5001), form
        assert not losses(report), form
        if not form:
            assert found["elapsed"] == found[duration] and found["user"] + found["sys"] > 0


@pytest.mark.parametrize("form", FORMS[:3], ids=["text", "json", "csv"])
def test_repeats_intervals_and_appending(perun, locales, form):
    german = {"LOCPATH": str(locales), "LC_NUMERIC": "de_DE.UTF-8"}
    counts = stat(perun, *form, "-r", 3, *["--table"] * (not form), *WORK, **german)[FAULTS]
    report = perun.json("report", "stat")
    assert min(counts) <= totals(report)[FAULTS] <= max(counts) and not losses(report)
    assert report["metrics"][0]["spread"] > 0

    counts = stat(perun, *form, "-I", 20, "--summary", *WORK, **german)[FAULTS]
    report = perun.json("report", "stat")
    assert totals(report)[FAULTS] == counts[-1] > 1000 and set(losses(report)) <= {"not_counted"}

    counts = stat(perun, *form, "true")[FAULTS] + stat(perun, *form, "--append", *WORK)[FAULTS]
    assert totals(perun.json("report", "stat"))[FAULTS] == sum(counts) / 2


@pytest.mark.parametrize("form", FORMS[:3], ids=["text", "json", "csv"])
def test_per_thread(perun, form):
    with subprocess.Popen(["yes"], stdout=subprocess.DEVNULL) as busy:
        try:
            stat(perun, *form, "--per-thread", "-p", busy.pid, "sleep", 0.3)
        finally:
            busy.kill()
    whole = totals(perun.json("report", "stat"))["task-clock:u"]
    assert totals(perun.json("report", "--thread", busy.pid, "stat"))["task-clock:u"] == whole > 0
