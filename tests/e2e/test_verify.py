"""verify: verdicts, witnesses, budgets, files and messages, on traces whose answers are plain."""

import gzip
import json
import statistics
from xml.etree import ElementTree

import pytest
from pytest import approx

from support.llvm import MAJORS, compile_with, record
from support.logic import chrome_trace
from support.programs import record_spinner
from support.workloads import build

RESPONSE = 'always (enter("request") -> eventually[0,5ms] exit("request"))'
NO_MALLOC = 'AG (fn("render") -> not EF fn("malloc"))'
STACKS = "main;render;draw 60\nmain;render;draw;malloc 5\nmain;load;malloc 30\nmain 5\n"
STATUSES = {"holds": 0, "violated": 1, "inconclusive": 3}


def requests(*spans):
    """Each is (start, length, tid), in microseconds."""
    return [event for start, length, tid in spans for event in (
        (start, "B", "request", tid, {"size": length}), (start + length, "E", "request", tid, {}))]


def verify(perun, content, text, verdict, *options):
    """The one finding. `content` is events, a file's text, or None for the profile "run"."""
    if content is not None:
        perun.write("input", content if isinstance(content, str) else chrome_trace(content))
    result = perun.json("verify", *options, "run" if content is None else "./input", text,
                        status=STATUSES[verdict])
    [found] = result["properties"]
    assert result["verdict"] == found["verdict"] == verdict
    return found


def story(found):
    return [(event["time"] // 1000, event["kind"], event["tid"], event["culprit"])
            for event in found["witness"]["events"]]


def test_a_response_in_time(perun):
    found = verify(perun, requests((0, 5000, 1), (100, 10, 2)), RESPONSE, "holds")
    assert (found["events"], found["witness"], found["warnings"]) == (4, None, [])


def test_a_late_response_has_its_witness(perun):
    events = requests((0, 10, 1), (1000, 7000, 1), (2000, 100, 2), (3000, 5001, 2), (9000, 1, 1))
    found = verify(perun, events, RESPONSE, "violated")
    assert found["violations"] == 2
    assert story(found) == [(1000, "enter", 1, True), (8000, "exit", 1, False)]
    assert found["witness"]["events"][0]["fields"] == {"size": 7000}
    shown = perun("verify", "./input", RESPONSE, status=1).stdout
    assert shown.startswith(f"violated: {RESPONSE}\n  2 times") and "+7.00 ms" in shown


def test_another_threads_exit_counts_only_per_run(perun):
    events = requests((0, 7000, 1), (10, 10, 2))
    verify(perun, events, RESPONSE, "violated")
    verify(perun, events, f"per run: {RESPONSE}", "holds")


@pytest.mark.parametrize("end, verdict", [(6000, "inconclusive"), (6001, "violated")])
def test_a_request_that_never_ends(perun, end, verdict):
    events = [*requests((0, 1, 1)), (1000, "B", "request", 1, {}), (end, "i", "tick", 2, {})]
    assert story(verify(perun, events, RESPONSE, verdict)) == [(1000, "enter", 1, True)]
    verify(perun, events, 'max(duration("request")) < 1s', "inconclusive")


def test_a_monitor_for_each_key(perun):
    events = [(time, "i", name, tid, {"id": key}) for time, name, tid, key in (
        (0, "open", 1, "x"), (1, "open", 1, "y"), (2, "close", 2, "x"), (3, "open", 2, "x"),
        (4, "open", 2, "y"), (5, "close", 1, "x"), (6, "close", 1, "y"))]
    verify(perun, events, 'per field.id: always (marker("open") -> eventually marker("close"))',
           "holds")
    twice = ('per field.id: always (marker("open") -> '
             'next (not marker("open") until marker("close")))')
    assert story(verify(perun, events, twice, "violated")) == [
        (1, "marker", 1, False), (4, "marker", 2, True)]
    assert "keys" in verify(perun, events, "per field.key: always true", "inconclusive")["reason"]


def test_conditions_on_fields_and_durations(perun):
    events = requests((0, 100, 1), (200, 900, 1))
    found = verify(perun, events, 'always (exit("req*") -> duration < 0.5ms)', "violated")
    assert found["witness"]["events"][0]["duration"] == 900_000
    verify(perun, events, "always (enter(/^req/) -> field.size * 2 <= 1800 and tid == 1)", "holds")
    assert "exit(" in perun("verify", "./input", 'always (enter("request") -> duration < 1s)',
                            status=2).stderr


def test_an_event_without_a_duration(perun):
    quick = 'always (exit("request") -> duration < 5ms)'
    begun_earlier = [(0, "e", "request", 1, {}), *requests((10, 1, 1))]
    trace = json.loads(chrome_trace(begun_earlier))
    trace[0].update(id=1, cat="net")
    assert "no enter" in verify(perun, json.dumps(trace), quick, "inconclusive")["reason"]
    found = verify(perun, requests((0, 1, 1)), "always duration < 5ms", "violated")
    assert "no duration" in found["notes"][0]


def test_async_slices_that_overlap(perun):
    trace = json.dumps([
        {"ts": time, "ph": phase, "name": "get", "cat": "net", "id": key, "pid": 1, "tid": tid}
        for time, phase, key, tid in ((0, "b", 1, 1), (5, "b", 2, 1), (6, "e", 1, 1),
                                      (11, "e", 2, 2))])
    verify(perun, trace, 'always (exit("get") -> duration == 6us)', "holds")


def test_always_with_bounds_blames_the_event_that_fails(perun):
    events = requests((0, 900, 1), (1000, 10, 1), (2000, 800, 1), (5000, 700, 1))
    found = verify(perun, events, 'always[1ms,3ms] (exit("request") -> duration < 0.5ms)',
                   "violated")
    assert (found["violations"], story(found)[-1]) == (1, (2800, "exit", 1, True))


def test_keys_that_never_return(perun):
    """Their monitors are dropped once the bounds have passed, and no sooner."""
    events = sorted(event for key in range(300) for event in (
        (10_000 * key, "i", "open", 1, {"id": key}),
        (10_000 * key + 500_000 + (key == 200), "i", "close", 1, {"id": key})))
    for text in ('marker("close") -> once[0,500ms] marker("open")',
                 'marker("open") -> eventually[0,500ms] marker("close")'):
        assert verify(perun, events, f"per field.id: always ({text})",
                      "violated")["violations"] == 1


def test_a_heap_whose_clock_counts_instructions(perun):
    massif = "desc: x\ncmd: x\ntime_unit: i\n" + "".join(
        f"#-----------\nsnapshot={i}\n#-----------\ntime={i}\nmem_heap_B={i + 1}\n"
        "mem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=empty\n" for i in range(3))
    assert "instructions" in verify(perun, massif, "always heap < 3", "violated")["notes"][0]
    verify(perun, massif, "eventually[0,1s] heap > 2", "inconclusive")
    verify(perun, massif.replace("unit: i", "unit: ms"), "eventually[0,1s] heap > 2", "holds")


def test_a_profile_without_callers_or_costs(perun):
    assert "caller" in verify(perun, "render 1\nmalloc 1\n", NO_MALLOC, "holds")["warnings"][0]
    verify(perun, STACKS, 'self("render") / self("load") < 2', "inconclusive")


def test_lost_events_leave_no_verdict(perun):
    cut = chrome_trace(requests((0, 7000, 1), (8000, 1, 1), (9000, 1, 1)))[:-20]
    assert "lost" in verify(perun, cut, RESPONSE, "inconclusive")["reason"]
    verify(perun, cut, 'always not enter("other")', "inconclusive")
    verify(perun, cut, 'always not enter("request")', "violated")


def test_a_time_filter_ends_the_trace(perun):
    trace = json.dumps({
        "traceEvents": json.loads(chrome_trace(requests((0, 4000, 1), (9000, 1, 1)))),
        "stackFrames": {"1": {"name": "f"}},
        "samples": [{"ts": 1, "tid": 1, "sf": "1", "weight": 1, "name": "cpu"}]})
    verify(perun, trace, RESPONSE, "inconclusive", "--time", "..2ms")


@pytest.mark.parametrize("text, name", [
    ('always (enter("requets") -> eventually exit("request"))', 'enter("requets")'),
    ("always not field.sise > 9", "field.sise"), ('always thread != "wroker"', '"wroker"'),
    ('AG not fn("mallco")', 'fn("mallco")'),
    ('total("nothing") < 1s', 'total("nothing")'), ('count(marker("request")) < 1', "marker(")])
def test_a_name_that_matches_nothing(perun, text, name):
    [warning] = verify(perun, requests((0, 1, 1)), text, "holds")["warnings"]
    assert warning.startswith(name) and warning in perun("verify", "./input", text).stderr


def test_stored_runs_are_read_in_pieces(perun):
    """The witness's fields are in a chunk that has passed by the time of the verdict."""
    steps = [(1 + i, "i", "step", 1, {"a": i, "b": 1, "c": 2}) for i in range(70_000)]
    perun.write("good.json", chrome_trace(requests((0, 1, 1))))
    perun.write("long.json", chrome_trace([*requests((0, 70_010, 1)), *steps]))
    perun("import", "--name", "run", "good.json", "long.json")
    found = verify(perun, None, RESPONSE.replace("5ms", "70ms"), "violated")
    assert found["events"] == 70_004
    assert [found["witness"]["events"][0][key] for key in ("run", "fields")] == [2,
                                                                                 {"size": 70_010}]
    found = verify(perun, None, 'always (marker("step") -> field.a + field.c < 69999)', "violated")
    assert found["violations"] == 3


def test_stacks(perun):
    found = verify(perun, STACKS, NO_MALLOC, "violated")
    assert found["witness"]["stack"] == ["main", "render", "draw", "malloc"]
    assert "main > render > draw > malloc" in perun("verify", "./input", NO_MALLOC, status=1).stdout
    found = verify(perun, STACKS, 'AG (fn("malloc") -> total < 10%)', "violated")
    assert (found["witness"]["stack"][1], found["witness"]["values"][0]["value"]) == ("load", 30)
    verify(perun, STACKS, 'AG (self.weight > 50 -> under("render") and depth == 3)', "holds")
    assert "no events" in verify(perun, STACKS, RESPONSE, "inconclusive")["reason"]


def test_samples_speak_for_themselves_alone(perun, tmp_path):
    perun("import", "--name", "run", record_spinner(tmp_path, "perf.data", "-g"))
    found = verify(perun, None, 'AG (fn("left") -> not EF fn("right"))', "holds")
    assert "samples only" in found["notes"][0]
    assert not verify(perun, None, 'AG not fn("spin")', "violated")["notes"]


def test_budgets(perun):
    lengths = [(7 * i) % 101 + 1 for i in range(200)]
    events = requests(*((1000 * i, length, 1) for i, length in enumerate(lengths)))
    found = verify(perun, events, " and ".join([
        *(f'{name}(duration("request")) < 1s'
          for name in ("p90", "median", "mean", "min", "max", "sum", "stddev")),
        'count(enter("request") and field.size > 50) < 1k', 'rate(exit("request")) < 1/ms']),
        "violated")
    assert [value["value"] for value in found["witness"]["values"]] == approx([
        *(1000 * figure for figure in (
            statistics.quantiles(lengths, n=10, method="inclusive")[-1], statistics.median(lengths),
            statistics.mean(lengths), 1, 101, sum(lengths), statistics.stdev(lengths))),
        sum(length > 50 for length in lengths), 200 / (0.199 + lengths[-1] / 1e6)])
    verify(perun, events, 'p99(duration("other")) < 1s', "inconclusive")


def test_budgets_against_a_baseline(perun):
    perun.write("old", STACKS.replace(" 60", " 50"))
    for factor, verdict in ((1.1, "violated"), (1.2, "holds")):
        found = verify(perun, STACKS, f'total("render") <= {factor} * baseline(total("render"))',
                       verdict, "--baseline", "./old")
        assert [value["value"] for value in found["witness"]["values"]] == [65, 55]
    verify(perun, STACKS, 'self("malloc") == 35% and total == 100', "holds")
    perun.write("old", chrome_trace(requests((0, 10, 1))))
    verify(perun, requests((0, 30, 1)),
           'max(duration("request")) == 3 * baseline(max(duration("request")))', "holds",
           "--baseline", "./old")


def test_calls_of_a_real_program(plain_perun, tmp_path):
    record(plain_perun, compile_with(tmp_path, MAJORS[0], "callers.cc", "-O1", "--count=events"),
           "plain")
    found = verify(plain_perun, None, RESPONSE.replace("request", "nap"), "violated")
    assert found["witness"]["events"][0]["stack"] == ["main", "nap"]
    verify(plain_perun, None, 'always (enter("leaf") -> previously (enter("left") '
           'or enter("right") or exit("leaf")))', "holds")
    verify(plain_perun, None, 'self.calls("leaf") == 7 and count(enter("leaf")) == 7', "holds")


def test_the_size_of_a_real_heap(plain_perun, tmp_path):
    (tmp_path / "grow.c").write_text(
        "#include <stdlib.h>\n#include <unistd.h>\n"
        "int main(void) { void *p = malloc(9 << 20); usleep(30000); free(p); return 0; }\n")
    plain_perun("record", "--with", "heap", "--name", "run",
                build(tmp_path / "grow", str(tmp_path / "grow.c")))
    verify(plain_perun, None, "always heap < 10MiB", "holds")
    found = verify(plain_perun, None, "always heap < 8MiB", "violated")
    assert found["witness"]["events"][0]["heap"] == approx(9 << 20, abs=1 << 17)
    plain_perun("import", "--name", "events", plain_perun.write("t",
                                                                chrome_trace(requests((0, 1, 1)))))
    plain_perun("verify", "events", "always heap < 10MiB", status=3)
    plain_perun("merge", "--name", "both", "run", "events")
    plain_perun("verify", "both", "always heap < 10MiB")
    plain_perun("verify", "both", 'always (exit("request") -> heap < 1)', status=3)


FILE = """# What drawing may do.
no-malloc: AG (fn("render")   # at any depth

    # and from anywhere
    -> not EF fn("malloc")
)
total("render") <= 2 * baseline(total("render"))
"""


@pytest.mark.parametrize("encode", [
    str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode())])
def test_a_file_as_people_save_it(perun, encode):
    perun.write(".perun.properties", encode(FILE))
    found = perun.json("verify", "--baseline", perun.write("a", STACKS), "./a", status=1)
    assert [(each["name"], each["verdict"]) for each in found["properties"]] == [
        ("no-malloc", "violated"), (None, "holds")]
    assert found["properties"][0]["property"] == NO_MALLOC[:-1] + " )"


@pytest.mark.parametrize("test", ["fn(/lambda#1/)", "name ~ /a  b#/", "name like /it's/",
                                  "self / 2 < 99"])
def test_a_property_is_shown_whole_without_its_comments(perun, test):
    found = verify(perun, STACKS, f"AG ({test} # why\n or true)", "holds")
    assert found["property"] == f"AG ({test} or true)"


def test_check_runs_the_projects_properties(perun, tmp_path):
    perun.write("a", STACKS)
    perun("check", "./a", "./a")
    perun.write(".perun.properties", FILE)
    done = perun("check", "--junit", "j.xml", "--markdown", "c.md", "./a", "./a", status=1)
    assert "violated: no-malloc" in done.stdout and "1 of 2 properties violated" in done.stdout
    assert "| **violated** | `no-malloc` |" in (tmp_path / "c.md").read_text()
    suite = ElementTree.parse(tmp_path / "j.xml").find("testsuite")
    assert (suite.get("failures"), int(suite.get("tests"))) == ("1", len(suite))
    assert [each["verdict"] for each in perun.json(
        "check", "./missing", "./a", status=1)["properties"]] == ["violated", "inconclusive"]


@pytest.mark.parametrize("text, cause", [
    ('always (enter("a") -> ^eventualy exit("a"))', "did you mean 'eventually'"),
    ('always (enter("a") -> eventually[0,^5] exit("a"))', "unit"),
    ('once^[2s,1s] true', "end before"), ('always (enter("a")^', "property ends"),
    ('always ^duration', "expected a condition"), ('always duration < ^1MiB',
                                                   "units"),
    ('always ^EF fn("a")', "not about an event"), ('AG ^enter("a")', "calling context"),
    ('^fn("a")', "say when"), ('AG ^self.cycles > 1', "no metric 'cycles'"),
    ('AG total > ^1ms', "units"), ('total < baseline(total) + 1 ^1', "operator"),
    ('count(^once true) > 1', "one event"), ('^per run: AG true', "'per'"),
    ('always cpu == ^"x"', "a number"),
    ('always enter("a") ^-> eventually exit("a")', "parentheses"),
    ('AG fn("a") ^-> not EF fn("b")', "parentheses"),
    ('AG not fn("a") and ^not fn("b")', "parentheses"),
    ('total <= ^110% * baseline(total)', "1.1 * baseline")])
def test_a_mistake_gets_a_caret(perun, text, cause):
    perun.write("a", STACKS)
    message, shown, caret = perun("verify", "./a", text.replace("^", ""), status=2).stderr.split(
        "\n")[:3]
    assert cause in message
    assert shown[:len(caret) - 1] == "  " + text.partition("^")[0]


def test_limits_and_places(perun):
    perun.write("a", STACKS)
    perun.write("p", "# fine\nAG true\n\nAG (true and\n   fn(1))\n")
    assert "p: line 5: expected a pattern" in perun(
        "verify", "--properties", "p", "./a", status=2).stderr
    for text, limit in (("(" * 5000, "nested 200"),
                        ("AG (true" + " or true" * 600 + ")", "1000 terms"),
                        ("AG (" + " <-> ".join(["true"] * 40) + ")", "1000 terms")):
        assert limit in perun("verify", "./a", text, status=2).stderr
    assert "no property" in perun.refuses("verify", "./a")
    assert "--baseline" in perun.refuses("verify", "./a", "total < baseline(total)")


def test_names_stay_text(perun):
    name = "a\x1b[31m\nb"
    perun.write("t.json", chrome_trace([(0, "i", name, 1, {name: name})]))
    assert "\x1b" not in perun("verify", "t.json", "always false", status=1).stdout
    found = json.loads(perun("verify", "--json", "t.json", "always false", status=1).stdout)
    assert found["properties"][0]["witness"]["events"][0]["name"] == name
