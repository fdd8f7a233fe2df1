"""The forms in which versions of perf print counters, and how report and diff show them."""

import statistics

import pytest
from pytest import approx

from support.reports import losses, totals
from support.samples import Sample, script_text

ELAPSED = "\n       0.500000000 seconds time elapsed\n"


def table(*lines, title="'./app -n 1'", end=ELAPSED):
    return f"\n Performance counter stats for {title}:\n\n" + "\n".join(lines) + "\n" + end


def read(perun, text, *options):
    return perun.json("report", *options, "-", input=text)


def spreads(report):
    return {one["name"]: one["spread"] for one in report["metrics"] if "spread" in one}


def rows(output):
    return {words[0]: words[1:] for words in map(str.split, output.split("\n")) if words}


@pytest.mark.parametrize("line, name, value, unit", [
    ("   1,234.50 msec task-clock   #    0.971 CPUs utilized", "task-clock", 1234500000, "ns"),
    ("   1.234,50 msec task-clock:u #    0,971 CPUs utilized", "task-clock:u", 1234500000, "ns"),
    ("   4.781967      task-clock (msec)  # 0.5 CPUs utilized", "task-clock", 4781967, "ns"),
    ("   4,781967 cpu-clock", "cpu-clock", 4781967, "ns"),
    ("  4,781,967      task-clock   #    0.971 CPUs utilized", "task-clock", 4781967, "ns"),
    ("      5.199      faults", "faults", 5199, "count"),
    ("      5,199      faults", "faults", 5199, "count"),
    ("  1 234 567      faults", "faults", 1234567, "count"),
    ("  1'234'567      faults", "faults", 1234567, "count"),
    ("  12,34,567      faults", "faults", 1234567, "count"),
    ("   123,4567      faults", "faults", 1234567, "count"),
    ("  1\udca0234\udca0567      faults", "faults", 1234567, "count"),
    ("9,223,372,036,854,775,807      cycles", "cycles", 2**63 - 1, "count"),
    ("      12.25 Joules power/energy-pkg/", "power/energy-pkg/", 12.25, "Joules"),
    ("       1.50 MiB  uncore_imc/data_reads/", "uncore_imc/data_reads/", 1572864, "bytes"),
    ("          7      9p:9p_client_req", "9p:9p_client_req", 7, "count"),
    ("          7      faults-2", "faults-2", 7, "count"),
    ("          7      unc_m_cas [uncore_imc_0]", "unc_m_cas [uncore_imc_0]", 7, "count"),
    ("          7      faults      system.slice # 1 /sec", "faults (system.slice)", 7, "count"),
])
def test_line_of_a_table(perun, line, name, value, unit):
    report = read(perun, table(line).encode(errors="surrogateescape"))
    assert [(one["name"], one["total"], one["unit"]) for one in report["metrics"]] == [
        (name, value, unit), ("elapsed", 500_000_000, "ns")]
    assert not losses(report) and not report["functions"]


@pytest.mark.parametrize("key, places", [
    ("cpu", ["CPU0", "CPU11"]), ("core", ["S0-C0 2", "S0-C1 2"]), ("socket", ["S0 8", "S1 8"]),
    ("core", ["S0-D0-C0 2", "S0-D0-C1 2"]), ("node", ["N0 8", "N1 8"]),
    ("cache", ["S0-D0-L3-ID0 4", "S0-D0-L3-ID1 4"]), ("cluster", ["S0-D0-CLS-1 4", "S1-D0-CLS2 4"]),
    ("thread", ["7z-10", "kworker/0:1-events-17"]),
])
def test_places_add_up(perun, key, places):
    pairs = list(zip(places, (120, 300)))
    for text in (
        table(*(f"{place} {value:18}      faults" for place, value in pairs), end=ELAPSED),
        "".join(f"{place.replace(' ', ',')},{value},,faults,99,100,00,,\n"
                for place, value in pairs),
        "".join(f'{{"{key}" : "{place.split()[0]}", "counter-value" : "{value}.000000", '
                f'"unit" : "", "event" : "faults"}}\n' for place, value in pairs),
    ):
        report = read(perun, text)
        assert totals(report)["faults"] == 420 and not losses(report)


def test_threads_can_be_filtered_and_share_one_duration(perun):
    text = table("  GC Thread#0-11    5      faults", "      app-10    2      faults",
                 "  GC Thread#0-11   90 ns   duration_time", "   app-10   90 ns   duration_time")
    report = read(perun, text)
    assert totals(report) == {"faults": 7, "duration_time": 90, "elapsed": 500_000_000}
    assert not spreads(report)
    done = perun("report", "--thread", "GC Thread#0", "-", input=text)
    assert rows(done.stdout)["faults"] == ["5"] and rows(done.stdout)["elapsed"] == ["-"]
    assert not done.stderr


def test_intervals_add_up_and_can_be_filtered(perun):
    text = "".join(f"     {second}.000100000;{value};;faults;5;100.00;;\n"
                   for second, value in ((1, 1), (2, 20), (3, "<not counted>"), (4, 300)))
    report = read(perun, text + "         summary;321;;faults;5;100.00;;\n")
    assert totals(report) == {"faults": 321} and losses(report) == {"not_counted": 1}
    assert totals(read(perun, text, "--time", "1s..3s")) == {"faults": 20}
    assert totals(read(perun, text * 2)) == {"faults": 321}


@pytest.mark.parametrize("text", [
    table("  <not supported>      cycles", "    <not counted>      branches    (0.00%)",
          "               80      instructions  #  0.5  insn per cycle",
          "                                     #  0.2  stalled cycles per insn  (49.90%)"),
    "<not supported>,,cycles,0,100.00,,\n<not counted>,,branches,0,0.00,,\n"
    "80,,instructions,17,49.90,0.5,insn per cycle\n,,,,,0.2,stalled cycles per insn\n",
    '{"counter-value" : "<not supported>", "unit" : "", "event" : "cycles"}\n'
    '{"counter-value" : "<not counted>", "unit" : "", "event" : "branches", "pcnt-running" : 0}\n'
    '{"counter-value" : "80,000000", "event" : "instructions", "pcnt-running" : 49,90, \n'
    '{"metric-value" : 0,2, "metric-unit" : "stalled cycles per insn"}\n',
], ids=["text", "csv", "json"])
def test_missing_and_estimated_counts_are_losses(perun, text):
    perun("import", "--name", "stored", "-", input=text)
    report = perun.json("report", "stored")
    assert set(totals(report)) - {"elapsed"} == {"instructions"}
    assert totals(report)["instructions"] == 80
    assert losses(report) == {"not_supported": 1, "not_counted": 1, "multiplexed": 1}
    warnings = perun("report", "stored").stderr
    assert all(word in warnings for word in ("cycles", "branches", "instructions", "49%"))


@pytest.mark.parametrize("output", [
    lambda value: table(f"  {value}      faults"),
    lambda value: f"# started on Mon\n\n{value},,faults,5,100.00,,\n",
    lambda value: f"{value},,faults,5,100.00,,\n",
], ids=["text", "csv", "csv without a heading"])
def test_appended_outputs_give_their_mean(perun, output):
    values = [75, 79, 75]
    report = read(perun, "".join(map(output, values)))
    mean = statistics.mean(values)
    assert totals(report)["faults"] == approx(mean) and not losses(report)
    assert spreads(report)["faults"] == round(100 * statistics.stdev(values) / 3**0.5 / mean, 2)


def test_an_event_in_two_groups_is_not_counted_twice(perun):
    assert totals(read(perun, table("  10      cycles", "  12      cycles")))["cycles"] == 11


def test_different_commands_in_one_file_are_reported(perun):
    text = table("  1      faults") + table("  3      faults", title="'other'")
    assert losses(read(perun, text)) == {"mixed_commands": 1}


@pytest.mark.parametrize("noise",
                         ["result 12\nmain;x 3\n", "   5      widgets\n", "word\n" * 10**5],
                         ids=["like folded", "like a counter", "long"])
def test_the_programs_own_output_is_passed_over(perun, noise):
    report = read(perun, noise + table("  7      faults", title="'sh -c a\nb' (3 runs)") + noise)
    assert totals(report) == {"faults": 7, "elapsed": 500_000_000} and not losses(report)
    assert (report["runs"][0]["program"], report["runs"][0]["labels"]) == ("sh", {"repeats": "3"})


@pytest.mark.parametrize("text, kind", [
    (table("  7      faults", "  1,2x4      cycles"), "skipped"),
    (table("  7      faults", "  1.234.5      cycles"), "skipped"),
    ("working...3,,cycles,5,100.00,,\n7,,faults,5,100.00,,\n", "skipped"),
    (table("  7      faults", end=""), "cut_short"),
])
def test_damage_is_reported(perun, text, kind):
    report = read(perun, text)
    assert losses(report) == {kind: 1} and set(totals(report)) <= {"faults", "elapsed"}


@pytest.mark.parametrize("text, cause", [
    (table("  7      faults", end="  12      cyc"), "line 5"),
    ("7,,faults,5,100.00,,\n12,,cyc", "line 2"),
    ('{"counter-value" : "7", "event" : "a"}\n{"counter-value" : "1', "line 2"),
    ("<not supported>,,cycles,0,100.00,,\n", "counted none"),
    ('<not supported>,,cycles,0,100.00,,\n"1,234",,faults,5,100.00,,\n', "line 2"),
    (table(f"  {2**62} msec task-clock"), "2^63"),
])
def test_refusal(perun, text, cause):
    assert cause in perun.refuses("import", "-", input=text)


def test_report_and_diff_list_all_counters(perun):
    for name, lines in {
        "old": ["  3      gone", "  2,000      faults  ( +-  0.25% )", "  1.50 Joules energy"],
        "new": ["  2,500      faults  ( +- 10.00% )", "  1.50 Joules energy", "  9      fresh"],
    }.items():
        perun("import", "--name", name, "-", input=table(*lines))
    report, diff = perun("report", "old"), perun("diff", "old", "new")
    assert rows(report.stdout)["faults"] == ["2,000", "+-0.25%"]
    assert rows(report.stdout)["energy"] == ["Joules", "1.5"]
    shown = rows(diff.stdout)
    assert shown["faults"][:6] == ["2,000", "+-0.25%", "2,500", "+-10.00%", "+500", "+25.0%"]
    assert (shown["gone"], shown["fresh"]) == (["3", "-"], ["-", "9"])
    for done in (report, diff):
        assert not done.stderr
        assert not any(word in done.stdout for word in ("Function", "Stacks", "No "))
    assert "gone" not in perun("diff", "--metric", "faults", "old", "new").stdout

    data = perun.json("diff", "old", "new")
    keys = ("name", "base", "target", "base_spread", "target_spread")
    assert [data["metrics"][0][key] for key in keys] == ["faults", 2000, 2500, 0.25, 10]
    assert [(one["name"], one["base"], one["target"]) for one in data["unpaired_metrics"]] == [
        ("gone", 3, None), ("fresh", None, 9)]
    assert data["functions"] == [] and not any(data["stacks"].values())


def test_counters_beside_samples(perun):
    for text in (table("  7      cycles"), script_text([Sample(("work",), 5)], "cycles")):
        perun("import", "--name", "both", "-", input=text)
    assert "--metric" in perun("report", "both").stdout
    assert "work" in perun("report", "--metric", "perf:cycles", "both").stdout
    assert totals(perun.json("report", "both"))["perf-stat:cycles"] == 7


INTERVALS = "     1.000100000;10;;faults;5;100.00;;\n     2.000100000;20;;faults;5;100.00;;\n"


@pytest.mark.parametrize("after, mean", [
    ("30;;faults;5;100.00;;\n", 30), ("70;;faults;5;100.00;;\n", 50),
    ("30;;faults;5;100.00;;\n     3.000100000;90;;faults;5;100.00;;\n", 60),
    (table("     70      faults"), 50),
])
def test_what_follows_intervals_is_their_summary_only_if_it_is_their_sum(perun, after, mean):
    assert totals(read(perun, INTERVALS + after))["faults"] == mean


def test_joined_outputs_of_other_threads_do_not_add_up(perun):
    text = "".join(f"app-{first + i};{count};;{event};5;100.00;;\n"
                   for first, count in ((100, 10), (200, 30))
                   for event in ("faults", "cs") for i in range(2))
    assert totals(read(perun, text)) == {"faults": 40, "cs": 40}
