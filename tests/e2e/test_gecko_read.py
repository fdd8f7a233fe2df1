"""Reading raw and processed Gecko profiles, whole and damaged."""

import gzip
import json

import pytest

from support.gecko import columns, processed, raw, raw_thread, rows
from support.reports import losses, totals

STACKS = {"main": 1, "main;work": 2}


def save(perun, profile):
    return perun.write("in.json", json.dumps(profile))


def functions(perun, profile):
    return {(f["name"], f["object"], f["file"])
            for f in perun.json("report", save(perun, profile))["functions"]}


@pytest.mark.parametrize("version", [41, 50, 56, 58, 60, 66, 75])
def test_each_layout_of_the_processed_format(perun, version):
    assert functions(perun, processed(version)) == {("main", "", ""), ("work", "app", "work.c")}
    assert perun.folded("in.json") == STACKS
    assert perun.folded("--time", "2ms..", "in.json") == {"main;work": 1}
    assert totals(perun.json("report", "in.json")) == {"samples": 3}


@pytest.mark.parametrize("kind, weights, metric, total", [
    ("samples", [1, 12, -3], "weight", 10), ("bytes", [1, 2**53 + 1, 0], "bytes", 2**53 + 2),
    ("tracing-ms", [1e-6, 0.25, 2], "time", 2250001)])
def test_weights(perun, kind, weights, metric, total):
    report = perun.json("report", save(perun, processed(weight=weights, weight_type=kind)))
    assert list(totals(report).items()) == [(metric, total), ("samples", 3)]


def test_locations_of_the_raw_format(perun):
    thread = raw_thread(locations=[
        "f(int (*)()) (in libc.so.6) + 12", "g (in app) (g.c:3)", "draw (https://a/b.js:3:14)[2]",
        "label (with words)", "0x1234", "0xffffffff81000010", "0x9999", "nul\0\ud800"])
    libs = [{"name": "vmlinux", "start": 0xffffffff81000000, "end": 0xffffffff82000000},
            {"name": "app", "start": 0x1000, "end": 0x2000, "offset": 0x100}]
    assert functions(perun, raw(thread, libs=libs)) == {
        ("f(int (*)())", "libc.so.6", ""), ("g", "app", ""), ("draw", "", "https://a/b.js"),
        ("label (with words)", "", ""), ("0x334", "app", ""), ("0x10", "vmlinux", ""),
        ("0x9999", "", ""), ("nul\ufffd?", "", "")}
    assert losses(perun.json("report", "in.json")) == {"unsymbolicated": 3}


@pytest.mark.parametrize("as_string", [False, True])
def test_child_processes_have_their_own_start(perun, as_string):
    child = raw(raw_thread("child", 20, 21, ["late"]), start=1.7e12 + 1000)
    save(perun, raw(raw_thread(), json.dumps(child)) if as_string else raw(processes=[child]))
    assert perun.folded("--time", "..1s", "in.json") == STACKS
    assert perun.folded("--time", "1s..", "--process", 20, "--thread", 21, "in.json") == {"late": 3}


def test_markers_survive_the_store(perun):
    perun("import", "--name", "p", save(perun, raw()))
    markers = json.loads(perun("export", "--format", "gecko", "p").stdout)["threads"][0]["markers"]
    assert (markers["startTime"], markers["endTime"], markers["phase"]) == ([1], [2.5], [1])
    assert markers["data"][0].items() >= {"name": "main (in app)", "size": 0.25}.items()


def test_what_is_left_out_is_counted(perun):
    profile = processed(99) | {"counters": [{}, {}]}
    profile["threads"][0].update(nativeAllocations=columns(time=[1, 2, 3]),
                                 markers=columns(name=[0], startTime=[None]))
    assert losses(perun.json("report", save(perun, profile))) == {
        "newer_format": 1, "counters": 2, "allocations": 3, "untimed_markers": 1}


@pytest.mark.parametrize("encode", [
    lambda text: b"\xef\xbb\xbf\r\n" + text.replace("\n", "\r\n").encode(),
    lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode())])
def test_as_people_save_it(perun, encode):
    text = json.dumps({"label": "a", "profile": raw()}, indent=2, sort_keys=True)
    assert perun.folded("-", input=encode(text)) == STACKS


def test_whole_numbers_with_a_fraction(perun):
    assert perun.folded(save(perun, json.loads(json.dumps(raw()), parse_int=float))) == STACKS


def test_a_name_longer_than_many_blocks(perun):
    name = "x" * 3_000_000
    assert perun.folded(save(perun, raw(raw_thread(locations=[name])))) == {name: 3}


@pytest.mark.parametrize("table, data, place, cause", [
    ("stackTable", [[1, 0], [0, 1]], "1, 0], [0, 1]]", "an earlier row"),
    ("stackTable", [[None, 0], [1, 1]], "1, 1]]", "an earlier row"),
    ("stackTable", [[None, 0], [0, 777]], "777", "stackTable.frame in row 1"),
    ("frameTable", [[0], [777]], "777", "frameTable.location in row 1"),
    ("samples", [[777, 0]], "777", "samples.stack in row 0"),
    ("samples", [[-777, 0]], "-777", "an index below 2"),
    ("samples", [[0, "soon"]], '"soon"', "a time in milliseconds"),
    ("samples", [[0, 1e300]], "1e+300", "a time in milliseconds"),
    ("samples", [777], "777", "row 0 of samples"),
    ("markers", [[777, 1]], "777", "markers.name in row 0")])
def test_a_bad_cell_is_named_with_its_offset(perun, table, data, place, cause):
    profile = raw()
    profile["threads"][0][table]["data"] = data
    message = perun.refuses("import", save(perun, profile))
    assert f"offset {json.dumps(profile).index(place)}: " in message and cause in message


@pytest.mark.parametrize("table, change, cause", [
    ("stackTable", {"prefixOffset": [1, 1]}, "an earlier row"),
    ("stackTable", {"frame": [0]}, "has 1 entries for 2 rows"),
    ("stackTable", {"length": 2**40}, "claims"),
    ("frameTable", {"func": None, "line": [1, 2]}, "no column 'func'"),
    ("funcTable", {"name": [0, 4]}, "funcTable.name"),
    ("funcTable", {"resource": [0, 1]}, "funcTable.resource"),
    ("funcTable", {"source": [0, 1]}, "funcTable.source"),
    ("samples", {"weight": [1, None, 1]}, "samples.weight in row 1"),
    ("samples", {"weight": [2**62] * 3}, "2^63"),
    ("samples", {"weightType": "joules"}, "joules")])
def test_damaged_processed_tables(perun, table, change, cause):
    profile = processed()
    {**profile["shared"], **profile["threads"][0]}[table].update(change)
    assert cause in perun.refuses("import", save(perun, profile))


def test_damaged_json(perun):
    text = json.dumps(raw())
    for damaged, cause in [
            (text[:200], "offset 200: the JSON is cut short"), (text + "}", "not valid JSON"),
            (text[:9] + "?" + text[9:], "offset 10: this is not valid JSON"),
            ('{"meta":' + "[" * 10**6, "limit of 200 levels"), ('{"meta": {}}', "no Gecko")]:
        assert cause in perun.refuses("import", perun.write("in.json", damaged))


def test_depth_limit(perun):
    thread = raw_thread()
    thread["stackTable"] = rows("prefix frame", [None, 0], *([i, 0] for i in range(100000)))
    thread["samples"] = rows("stack time", [100000, 0])
    assert "deeper than the limit" in perun.refuses("import", save(perun, raw(thread)))
