"""The Gecko export, as JSON and read back."""

import gzip
import json

import pytest
from pytest import approx

from support.reports import totals

SCRIPT = """\
app 10/10 [000] 5.000000100: 250 cycles:
\tffffffff81000040 do_read+0x4 ([kernel.kallsyms])
\tffffffffc0000040 ext4_read+0x4 ([ext4])
\t7fff0010 clock+0x4 ([vdso])
\t11a4 main+0x24 (/opt/app)

old 10/11 [001] 5.001000000: 100 cycles:
\t11b4 work+0x24 (/opt/app)

old 10/11 [001] 5.002000000: 5 page-faults:
\t11b4 touch+0x24 (/opt/app)

new 10/11 [001] 5.003500000: 7 cycles:
\t11b4 rest+0x24 (/opt/app)

other 20/20 [001] 5.004000000: 9 cycles:
\t11b4 main+0x24 (/opt/other)
"""


def export(perun, *args):
    perun("export", "--format", "gecko", "-o", "out.json", *args)
    return json.loads((perun.directory / "out.json").read_bytes())


def identities(report):
    return sorted((f["name"], f["object"], f["file"], f["self"]["cycles"])
                  for f in report["functions"] if f["total"]["cycles"])


def test_threads_times_and_categories(perun):
    profile = export(perun, perun.write("in", SCRIPT))
    assert [(t["pid"], t["tid"], t["name"], t["isMainThread"], t["samples"]["timeDeltas"])
            for t in profile["threads"]] == [("10", 10, "app", True, [0]),
                                             ("10", 11, "new", False, [0.9999, 2.5]),
                                             ("20", 20, "other", True, [3.9999])]
    shared = profile["shared"]
    frames = zip(shared["frameTable"]["func"], shared["frameTable"]["category"])
    assert {shared["stringArray"][shared["funcTable"]["name"][func]] for func, category in frames
            if profile["meta"]["categories"][category]["name"] == "Kernel"} == {
        "do_read", "ext4_read"}


@pytest.mark.parametrize("chosen", [[], ["--metric", "cycles"]])
def test_round_trip_keeps_stacks_periods_names_and_times(perun, chosen):
    source = perun.write("in", SCRIPT)
    weights = export(perun, *chosen, source)["threads"][1]["samples"]["weight"]
    assert weights == ([100, 7] if chosen else None)
    report = perun.json("report", "out.json")
    assert totals(report) == {"cycles": 366, "samples": 4}
    assert identities(report) == identities(perun.json("report", source))
    assert perun.folded("--thread-frames", "out.json") == perun.folded("--thread-frames", source)
    assert perun.folded("--thread", "old", "out.json") == {"work": 100}
    assert perun.folded("--time", "3ms..3.6ms", "out.json") == {"rest": 7}


def test_weights_that_were_added_later_count(perun):
    profile = export(perun, "--process", 20, perun.write("in", SCRIPT))
    profile["threads"][0]["samples"]["weight"] = [5]
    assert perun.folded(perun.write("edited", json.dumps(profile))) == {"main": 5}


def test_samples_counts_every_event(perun):
    export(perun, "--metric", "samples", perun.write("in", SCRIPT))
    assert totals(perun.json("report", "out.json")) == {"samples": 5}


@pytest.mark.parametrize("options, stacks", [
    (["--process", "20"], {"main": 9}), (["--time", "0.5ms..2ms"], {"work": 100}),
    (["--focus", "clock", "--hide", "*_read"], {"main;clock": 250}), (["--focus", "none"], {})])
def test_filters_on_a_stored_run(perun, options, stacks):
    perun("import", "--name", "p", perun.write("in", SCRIPT))
    assert export(perun, *options, "p")["meta"]["perun"]["timed"]
    assert perun.folded("out.json") == stacks


def test_folded_keeps_exact_weights_and_gains_no_times(perun):
    source = perun.write("in", "a;b 9007199254740993\na;a;c 0.5\na 2\n")
    export(perun, source)
    assert (perun("export", "--format", "folded", "out.json").stdout
            == "a 2\na;a;c 0.5\na;b 9007199254740993\n")
    perun.refuses("report", "--time", "0..1s", "out.json")


def test_several_runs_give_their_mean(perun):
    perun("import", "--name", "p", *(perun.write(f"in{i}", f"a;b {i}\na 6\n") for i in (1, 2, 4)))
    export(perun, "p")
    assert perun.folded("out.json") == {"a": 6, "a;b": 2.333333333}

    perun("import", "--name", "q", *[perun.write("in", SCRIPT)] * 3)
    done = perun("export", "--format", "gecko", "-o", "out.json", "q")
    assert "share one timeline" in done.stderr
    assert perun.folded("out.json") == approx(perun.folded("in"))


def test_bytes_that_are_not_utf8_still_give_json(perun):
    strings = export(perun, perun.write("in", b'a\xff"\\\x01;b 1\n'))["shared"]["stringArray"]
    assert 'a\ufffd"\\\x01' in strings


def test_gzip_follows_the_file_name(perun):
    source = perun.write("in", "".join(f"main;f{i * 7919} {i}\n" for i in range(30000)))
    perun("export", "--format", "gecko", "-o", "out.json.gz", source)
    assert (gzip.decompress((perun.directory / "out.json.gz").read_bytes()).decode()
            == perun("export", "--format", "gecko", source).stdout)
    assert perun.folded("out.json.gz") == perun.folded(source)

    (perun.directory / "full.gz").symlink_to("/dev/full")
    assert "No space" in perun.refuses("export", "--format", "gecko", "-o", "full.gz", source)


def test_two_profiles_are_refused(perun):
    source = perun.write("in", "a 1\n")
    assert "holds one profile" in perun.refuses("export", "--format", "gecko", source, source)
