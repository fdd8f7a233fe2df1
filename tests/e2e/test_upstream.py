"""The files of upstream Perun: .perf profiles, manifests and .perun directories."""

import gzip
import json
import random
import zlib

import pytest

from support import upstream
from support.reports import losses, totals
from support.repository import Repository
from support.store import listed, sql
from support.upstream import COMMIT, Directory, as_list, heap_call, kperf, profile, traced

both_forms = pytest.mark.parametrize("form", [dict, as_list], ids=["map", "list"])


def save(perun, document, name="a.perf", **options):
    return perun.write(name, json.dumps(document, **options))


def report(perun, document):
    return perun.json("report", save(perun, document))


def stored_totals(perun, metric):
    return [total / 10**scale for total, scale in sql(
        perun.store, "SELECT total, scale FROM metric WHERE name = ? ORDER BY run", metric)]


def labels(perun, run=1):
    return dict(sql(perun.store, "SELECT key, value FROM label WHERE run = ?", run))


@both_forms
def test_kperf_gives_the_mean_of_its_repeats(perun, form):
    path = save(perun, form(kperf({"srv;main;poll": [7, 9], "srv;main": [5]}, repeat=2)))
    assert perun.folded(path) == {"srv;main;poll": 8, "srv;main": 2.5}
    assert "stored 2 runs as 'srv-kperf'" in perun("import", path).stderr
    assert sorted(stored_totals(perun, "weight")) in ([7, 14], [9, 12])
    assert perun.folded("srv-kperf", "--process", "srv") == perun.folded(path)
    assert "repeats_estimated" in losses(perun.json("report", "srv-kperf"))


def test_old_runs_compare_with_new_ones(perun):
    old = save(perun, kperf({"s;f": [7]}))
    row = perun.json("diff", old, perun.write("new.folded", "s;f 9\n"))["functions"][0]
    assert (row["name"], row["base"], row["target"]) == ("f", 7, 9)


def test_repeats_give_a_verdict(perun):
    base = save(perun, kperf({"s;f": [1000, 1010, 990], "s;g": [500, 900, 100]}, 3), "base.perf")
    target = save(perun, kperf({"s;f": [2000, 2010, 1990], "s;g": [200, 600, 1000]}, 3))
    found = {row["name"]: row["verdict"] for row in perun.json("diff", base, target)["functions"]}
    assert (found["f"], found["g"]) == ("worse", "unclear")


@pytest.mark.parametrize("common, stack", [
    ({"command": "srv", "trace": [{"func": "srv"}, {"func": "main"}], "uid": "f"}, "srv;main;f"),
    ({"uid": "srv;main;f"}, "srv;main;f"),
    ({"command": "a_412__81.25:", "trace": [], "uid": "f"}, "a;f"),
])
def test_each_age_of_kperf(perun, common, stack):
    assert perun.folded(save(perun, profile("kperf", [(common, {"amount": [4]})]))) == {stack: 4}


def test_random_stacks_in_any_order_of_keys(perun):
    generator = random.Random(1)
    names = ["NaN", 'say "Infinity"', "back\\", "\U0001f600", "-Infinity", *"abcdefgh"]
    stacks = {";".join(["srv", *generator.choices(names, k=generator.randint(1, 8))]):
              [4 * generator.randrange(2**40) for _ in range(generator.randint(1, 4))]
              for _ in range(2000)}
    document = kperf(stacks, 4, models=[{"r_square": float(word)}
                                        for word in ("nan", "inf", "-inf")] * 9000)
    expected = {stack: sum(values) // 4 for stack, values in stacks.items()}
    assert perun.folded(save(perun, document, indent=2)) == expected
    assert perun.folded(save(perun, document, sort_keys=True)) == expected
    packed = gzip.compress(json.dumps(as_list(document)).encode(), 1)
    assert perun.folded("-", input=packed) == expected


def test_non_finite_numbers_at_the_end_of_a_block(perun):
    rest = json.dumps(kperf({"s;f": [3]}))[1:]
    for tail in (1, 2, 5):
        for word in ("-Infinity", '"\\"NaN"'):
            text = '{"resource_type_map": {}, "x":'.ljust((256 << 10) - tail) + f"{word}, {rest}"
            assert perun.folded(perun.write("a.perf", text)) == {"s;f": 3}


def test_description_becomes_facts_labels_and_figures(perun):
    path = save(perun, kperf(
        {"s;f": [10, 20, 900]}, 3, cmd="/bin/ls", origin=COMMIT,
        header={"args": "-l", "workload": "docs", "exitcode": [0, 0, -9], "label": "night"},
        machine={"host": "box", "release": "6.9", "architecture": "?"},
        metadata=[{"name": "gcc", "value": "v10"}, {"name": "tree", "value": {"a": 1}}],
        stats=[{"name": "lag", "cmp": "lower_is_better", "unit": "ms", "value": [1.5, 2.5, 9, 9]},
               {"name": "clock", "value": ["TSC", "HPET"]}]))
    assert "1 of its 3 runs failed" in perun("report", path).stderr
    perun("import", "--name", "ls", path)
    for name in (path, "ls", f"ls@{COMMIT[:8]}"):
        found = perun.json("report", name)
        assert totals(found) == {"weight": 15, "lag": 2}
        assert losses(found) == {"surplus_stats": 1, "metadata": 1}
    assert sql(perun.store, "SELECT exit_status, command, program, machine, kernel, architecture "
               "FROM run WHERE failed") == [(137, "/bin/ls -l docs", "ls", "box", "6.9", "")]
    assert labels(perun, 2) == {"collector": "kperf", "workload": "docs", "label": "night",
                                "gcc": "v10", "clock": "HPET"}
    assert "already" in perun.refuses("import", "--figure", "lag=1 ms lower", path)


@both_forms
def test_time_has_a_run_for_each_order(perun, form):
    perun("import", "--name", "t", save(perun, form(profile("time", [
        ({"uid": "./srv", "type": "time", "subtype": kind}, {"amount": amounts, "order": [1, 2]})
        for kind, amounts in [("sys", [0.0, 0.5]), ("real", [2, 3e0]), ("user", [1.25, 1e-2])]
    ], units={"time": "s"}))))
    assert stored_totals(perun, "wall_time") == [2e9, 3e9]
    assert list(totals(perun.json("report", "t")).items()) == [
        ("wall_time", 2.5e9), ("user_time", 0.63e9), ("system_time", 0.25e9)]


def test_oldest_files(perun):
    def oldest(collector, groups):
        document = profile(collector, groups)
        return {"cmd": "./a", "param": "-v", "minor_version": COMMIT,
                "collector": {"name": collector, "params": ""}, "resources": document["resources"],
                "resource_type_map": document["resource_type_map"]}

    perun("import", save(perun, oldest("time", [({"uid": "real"}, {"amount": ["0.616s"]})])))
    assert sql(perun.store, "SELECT command, git_commit FROM run") == [("./a -v", COMMIT)]
    assert stored_totals(perun, "wall_time") == [616e6]
    massif = [({"uid": "mem_heap_B", "type": "memory", "snapshot": i}, {"amount": [size]})
              for i, size in enumerate([5, 70, 20])]
    assert totals(report(perun, oldest("massif", massif))) == {"heap_peak": 70}
    own = [({"uid": "solve", "type": "time"}, {"amount": ["0.45"]}),
           ({"uid": "space", "type": "term"}, {"amount": [48, 0.25]})]
    assert totals(report(perun, oldest("own", own))) == {"time": 450e6, "term": 48.25}


@both_forms
def test_memory(perun, form):
    path = save(perun, form(profile("memory", [
        heap_call("free", "drop", 9, 1, {16: 0, 48: 0}),
        heap_call("calloc", "again", 4, 2, {16: 1000}),
        heap_call("malloc", "make", 3, 0, {16: 10, 32: 20, 64: 1}),
        heap_call("malloc", "make", 3, 1, {48: 5}),
        heap_call("realloc", "grow", 5, 3, {32: 300}),
        ({**heap_call("realloc", "grow", 5, 3, {})[0], "subtype": "free"},
         {"address": [32], "amount": [0]}),
    ], kind="memory", units={"memory": "B"})))
    found = perun.json("report", path)
    assert totals(found) == {"alloc_bytes": 1336, "alloc_count": 6, "leaked_bytes": 1301}
    assert not losses(found)
    assert perun.folded("--metric", "leaked_bytes", path) == {
        "main;again;calloc": 1000, "main;grow;realloc": 300, "main;make;malloc": 1}


def test_snapshots_and_reallocations_without_frees(perun):
    def snapshot(function, line, size):
        return as_list(profile("memory", [heap_call(function, "f", line, 0, {16: size})]))["global"]

    snapshots = [snapshot("malloc", 1, 4), snapshot("realloc", 2, 8), snapshot("free", 3, 0)]
    last = snapshot("malloc", 9, 100)
    del last["resources"][0]["snapshot"]
    found = report(perun, {"global": [last], "snapshots": snapshots})
    assert totals(found) == {"alloc_bytes": 112, "alloc_count": 3, "leaked_bytes": 100}
    assert losses(found) == {"reallocations": 1}


@both_forms
@pytest.mark.parametrize("engine, factor", [(None, 1000), ("stap", 1)])
def test_tracer_gets_its_tree_from_times(perun, form, engine, factor):
    path = save(perun, form(profile("trace", [
        traced("_Z4sortPii", amount=[10, 40, 5], timestamp=[20, 10, 50]),
        traced("_Z4sortPii", tid=8, amount=[3], timestamp=[11]),
        traced("main", amount=[100], timestamp=[0]),
        traced("!ProcessResource!", amount=[120], timestamp=[0], exclusive=[0]),
    ], kind="mixed", units={"mixed (time delta)": "us"}, params={"engine": engine})))
    expected = {"main": 55, "main;sort": 35, "main;sort;sort": 10, "sort": 3}
    assert perun.folded(path) == {stack: time * factor for stack, time in expected.items()}
    assert perun.folded("--metric", "calls", "--thread", "7", path) == {
        "main": 1, "main;sort": 2, "main;sort;sort": 1}
    assert totals(perun.json("report", path))["process_time"] == 120 * factor


def test_calls_without_times_are_not_taken_for_self_cost(perun):
    found = report(perun, profile(
        "complexity", [traced("insert(List*)", amount=[1.5, 2], **{"structure-unit-size": [0, 1]})],
        kind="mixed", units={"mixed(time delta)": "ms"}, models=[{"uid": "insert"}] * 3))
    assert totals(found) == {"inclusive_time": 3.5e6, "calls": 2}
    assert losses(found) == {"no_callers": 2, "sizes": 2, "models": 3}


def test_ktrace(perun):
    def row(uid, trace, calls, own):
        return {"uid": uid, "trace": trace, "type": "stats", "ncalls": calls,
                "Total Exclusive T [ms]": own, "Total Inclusive T [ms]": 9.5}, {}

    def cluster(subtype, calls, time):
        return ({"uid": "f", "trace": [], "type": "time", "subtype": subtype, "ncalls": calls},
                {"amount": [time]})

    units = {"mixed(time delta)": "us"}
    path = save(perun, profile("ktrace", [row("%TOTAL_TIME%", [], 1, 0), row("f", [], 2, 0.000405),
                                          row("g", ["f", "walk^2"], 3, 1.5)], units=units))
    assert perun.folded(path) == {"f": 405, "f;walk;walk;g": 1_500_000}
    assert totals(perun.json("report", path)) == {"time": 1_500_405, "calls": 5, "wall_time": 9.5e6}
    clusters = [cluster("inclusive", 4, 900), cluster("exclusive", 3, 20),
                cluster("exclusive", 1, 7)]
    found = report(perun, profile("ktrace", clusters, units=units))
    assert (totals(found), losses(found)) == ({"time": 67, "calls": 4}, {"clustered": 1})


def test_bounds_and_elk(perun):
    uid = {"function": "split", "source": "a.c", "line": 4, "column": 1}
    perun("import", save(perun, profile("bounds", [
        ({"uid": uid, "type": f"{scope} bound", "bound": "k", "class": order}, {})
        for scope, order in [("total", "O(n^2)"), ("local", "O(n^1)")]], kind="bound")))
    assert perun.folded("srv-bounds") == {"split": 2}
    assert labels(perun)["bound:split"] == "O(n^2)"
    found = report(perun, profile("???", [
        ({"uid": "rate", "metric.unit": "ops", "metric.better": "higher"},
         {"metric.value": [9, 11.5], "metric.iteration": [1, 2]})]))
    assert totals(found) == {"rate": 10.25}


def test_what_is_skipped_is_counted(perun):
    document = kperf({"s;f": [1, float("nan"), None, -1, "x", 2, 50]})
    document["resources"]["f#0"]["other"] = [0] * 6
    document["resource_type_map"]["unused#0"] = {"uid": "unused"}
    found = report(perun, document)
    assert totals(found) == {"weight": 3}
    assert losses(found) == {"unusable": 4, "uneven_columns": 1, "unused_groups": 1}
    found = report(perun, {**profile("memory", [], kind="memory"),
                           "resources": [], "resource_type_map": []})
    assert (totals(found), losses(found)) == ({"alloc_bytes": 0}, {"empty": 1})


def test_numbers_in_strings_and_statistics_that_are_none(perun):
    found = report(perun, kperf({"s;f": ["1", "3", "50"]}, "3", header={"exitcode": [0, "0", "1"]},
                                stats=[{"name": "n", "value": ["7", float("inf")]}]))
    assert (totals(found), losses(found)) == ({"weight": 2, "n": 7}, {"stats_not_numbers": 1})


def test_any_field_may_be_common_or_a_column(perun):
    path = save(perun, profile("kperf", [
        ({"amount": 5}, {"uid": ["f", "g"], "trace": [[{"func": "a"}], []], "amount": [1, 1]})]))
    assert perun.folded(path) == {"a;f": 5, "g": 5}


@pytest.mark.parametrize("text, cause", [
    (json.dumps(kperf({"s;f": [1]}))[:-9], "cut short"),
    ('{"collector_info": {}}', "expected 'resources'"),
    ('{"collector_info": {}, "snapshots": [{"time": "1"}]}', "offset 50: expected 'resources'"),
    ('{"resources": {"f#0": {"amount": [1]}}}', "resource_type_map"),
    ('{"resources": {"f#0": {"amount": 1}}}', "columns"),
    ('{"resources": {"f#0": {"amount": [Nan]}}}', "not valid JSON"),
    ('{"collector_info": {}, "models": ' + "[" * 999, "nested deeper"),
    (json.dumps(kperf({"s;f": [1]}, repeat=10**9)), "limit of 1000"),
    (json.dumps(kperf({"s;f": [2**62] * 3})), "2^63"),
    (json.dumps(profile("ktrace", [({"uid": "f", "trace": ["g^999999"]}, {})])), "deeper"),
], ids=lambda value: value[-20:])
def test_damage_stores_nothing(perun, text, cause):
    good = save(perun, kperf({"s;f": [1]}), "good.perf")
    assert cause in perun.refuses("import", good, perun.write("bad.perf", text))


def test_merge_keeps_the_runs_of_a_file(perun):
    perun("merge", "--name", "all", save(perun, kperf({"s;f": [1, 3]}, 2)))
    assert stored_totals(perun, "weight") == [1, 3]


# Manifests


def manifest(perun, text=upstream.MANIFEST):
    (perun.directory / "runs").mkdir(exist_ok=True)
    perun.write("runs/a.folded", "main;f 10\n")
    perun.write("runs/b.folded", gzip.compress(b"main;f 20\n"))
    return perun.write("runs/night.csv", text)


def test_manifest(perun):
    path = manifest(perun, upstream.MANIFEST + "a.folded,3,1,,1,surplus\n")
    assert "stored 3 runs (1 failed) as 'night'" in perun("import", path).stderr
    for name in ("night", path):
        assert totals(perun.json("report", name)) == {"weight": 15, "speed": 11, "lag": 1}
    assert labels(perun) == {"clock": 'T,"S"C'}
    assert sql(perun.store, "SELECT name, unit, higher_is_better FROM metric "
               "WHERE run = 1 AND source = 'figure'") == [("speed", "ops/s", 1), ("lag", "ms", 0)]
    assert losses(perun.json("report", "run:3")) == {"surplus_stats": 1}


def test_a_manifest_keeps_inlined_functions(perun):
    perun.write("dhat.json", json.dumps({
        "dhatFileVersion": 2, "mode": "copy", "pps": [{"tb": 8, "tbk": 1, "fs": [1, 2]}],
        "ftbl": ["[root]", "0x10: inner (a.c:1)", "0x10: main (a.c:5)"]}))
    path = perun.write("runs.csv", "#File,Exit_code\ndhat.json,0\ndhat.json,0\n")
    for options, names in (([], ["main"]), (["--inline"], ["inner", "main"])):
        found = perun.json("report", *options, path)
        assert [function["name"] for function in found["functions"]] == names


@pytest.mark.parametrize("text", [
    "\ufeff# made by CI\r\n\r\n#File,Exit_code,n\r\na.folded,0,1\r\n,,\r\n# no\r\nb.folded,,2",
    "sep=;\nFile;Exit code;n\na.folded;0.0;1\nruns/b.folded;0;2\n",
    '"Path"\t"Result"\t"n|auto"\n"a.folded"\t"0"\t"1"\n"b.folded"\t"0"\t"2"\n',
])
def test_manifest_as_people_save_it(perun, text):
    found = perun.json("report", manifest(perun, text))
    assert (totals(found), losses(found)) == ({"weight": 15, "n": 1.5}, {})


@pytest.mark.parametrize("row, cause", [
    ("gone.folded,0", "gone.folded: No such file"), ("a.folded,fine", "no exit code"),
    ('a.folded,0,"1,5"', "decimal point"), ('"a.folded,0', "never closed"),
    ("night.csv,0", "cannot name another"), ("/dev/null,0", "not a regular file"),
])
def test_bad_row_stores_nothing(perun, row, cause):
    message = perun.refuses("import", manifest(perun, f"{upstream.MANIFEST}{row}\n"))
    assert "night.csv: line 4: " in message and cause in message


@pytest.mark.parametrize("comment", ["", "# name, exit code\n"])
def test_folded_stacks_are_no_manifest(perun, comment):
    assert perun.folded("-", input=comment + "main;exit_code;f 3\n") == {"main;exit_code;f": 3}


def test_manifest_with_other_headings(perun):
    perun("import", "--format", "upstream", manifest(perun, "x,y\na.folded\nb.folded\n"))
    assert stored_totals(perun, "weight") == [10, 20]
    assert "this is a run" in perun.refuses("import", "--format", "upstream",
                                            manifest(perun, "a.folded,0\nb.folded,0\n"))
    swapped = manifest(perun, "File,n|auto,Exit_code\na.folded,5,0\n")
    assert "exit code the second" in perun.refuses("import", swapped)


# Directories


def test_team_moves_over(perun):
    git = Repository(perun)
    commits = [git.commit(f"Step {i}") for i in range(4)]
    theirs = Directory(perun.directory)
    # The newest commit was measured first, and the three layouts of an index are mixed.
    for i, strings in enumerate([0, 5, 6]):
        theirs.add(commits[i], "a.perf", kperf({"srv;f": [100 * (i + 1)] * 2}, 2),
                   time=1_700_000_000 - i, strings=strings)
    theirs.add(commits[0], "b.perf", kperf({"srv;g": [7]}, cmd="./srv big"))
    pending = kperf({"srv;f": [900]}, origin=commits[3])
    theirs.add_job("new.perf", pending)

    assert "added 8 runs; the store already had 0" in perun("import", ".perun").stderr
    assert perun.folded("srv-kperf") == {"srv;f": 900}
    assert perun.folded("srv-kperf~1") == perun.folded("srv-kperf@HEAD~1") == {"srv;f": 300}
    assert perun.folded("srv-big-kperf@HEAD~3") == {"srv;g": 7}
    row = perun.json("diff", "srv-kperf@HEAD~3", "srv-kperf@HEAD~2")["functions"][0]
    assert (row["name"], row["base"], row["target"]) == ("f", 100, 200)
    assert all(f"Step {i}" in perun("log", "srv-kperf").stdout for i in range(4))

    # Upstream adds the pending one to its commit, and rewrites it on the way.
    theirs.add(commits[3], "new.perf", pending)
    assert "added 0 runs; the store already had 9" in perun("import", ".perun/").stderr
    theirs.add(commits[1], "late.perf", kperf({"srv;f": [500]}))
    theirs.add("cd" * 20, "elsewhere.perf", kperf({"srv;f": [1]}))
    done = perun("import", ".perun")
    assert "added 2 runs" in done.stderr and "only by their hash: 1" in done.stderr
    assert perun.folded("srv-kperf@HEAD~2") == {"srv;f": 300}
    assert perun.folded("srv-kperf") == {"srv;f": 900}
    assert perun.folded("srv-kperf@cdcdcdcd") == {"srv;f": 1}


def test_our_store_may_lie_in_the_directory(perun):
    theirs = Directory(perun.directory)
    theirs.add(COMMIT, "a.perf", kperf({"s;f": [4]}))
    default = {"PERUN_STORE": None, "GIT_CEILING_DIRECTORIES": perun.directory.parent}
    for _ in range(2):
        perun("import", ".perun", env=default)
    assert (theirs.path / "profiles.db").exists()
    assert listed(perun, env=default) == {"srv-kperf": [1]}
    assert "'perun import'" in perun.refuses("report", "./.perun")

    (perun.directory / "ours").mkdir()
    (theirs.path / "profiles.db").rename(perun.directory / "ours/profiles.db")
    assert "holds a store" in perun.refuses("import", "ours")


def test_each_configuration_has_a_name(perun):
    theirs = Directory(perun.directory)
    commands = ["./srv", "./srv a/b", "./srv a b", "./srv " + "x" * 99, "./srv " + "x" * 100, ""]
    for i, cmd in enumerate(commands):
        theirs.add(COMMIT, f"{i}.perf", kperf({"s;f": [4]}, cmd=cmd))
    theirs.add(COMMIT, "n.perf", kperf({"s;f": [4]}, postprocessors=[{"name": "normalizer"}]))
    assert "cannot share a --name" in perun.refuses("import", "--name", "x", ".perun")
    perun("import", ".perun")
    assert len(listed(perun)) == 7
    assert {"srv-kperf", "srv-a-b-kperf", "kperf", "srv-kperf-normalizer"} < set(listed(perun))


def test_what_a_directory_skips_is_counted(perun):
    theirs = Directory(perun.directory)
    kept = theirs.add(COMMIT, "a.perf", kperf({"s;f": [4]}))
    theirs.add(COMMIT, "b.perf", kperf({"s;f": [5]})).unlink()
    theirs.put(*upstream.stored_object(kperf({"s;f": [6]})))
    theirs.put(COMMIT + ".changes", b"f PerformanceChange.NoChange")
    (theirs.path / "jobs/.index").write_bytes(b"pidx")
    (theirs.path / "jobs/notes.txt").write_text("")
    said = perun("import", ".perun").stderr
    for count in ("missing from 'objects': 1", "no index lists: 1", "('.changes'): 1", "'jobs': 1"):
        assert count in said
    assert perun.folded("srv-kperf") == perun.folded(kept) == {"s;f": 4}


@pytest.mark.parametrize("damage, cause", [
    (lambda content: content[:-9], "cut short"),
    (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "data check"),
    (lambda content: zlib.compress(zlib.decompress(content) + b" "), "longer"),
    (lambda _: zlib.compress(b"profile time 99\0{}"), "shorter"),
    (lambda _: b"", "damaged"),
    (lambda _: upstream.index([(1, COMMIT, "a")])[:-1], "entries"),
    (lambda _: b"pidx\3\0\0\0\0\0\0\0", "version 3"),
])
def test_damaged_directory_stores_nothing(perun, damage, cause):
    theirs = Directory(perun.directory)
    theirs.add(COMMIT, "a.perf", kperf({"s;f": [4]}))
    bad = theirs.add(COMMIT, "b.perf", kperf({"s;f": [5]}))
    bad.write_bytes(damage(bad.read_bytes()))
    message = perun.refuses("import", ".perun")
    assert bad.name in message and cause in message
