"""Fleets on two real shards. What the same runs give in a local store is the expected value."""

import json
import random
import shutil
import signal
import sqlite3
import time

import pytest

from support.fleet import Cluster, free_ports, proxy
from support.memory_tools import error, memcheck
from support.perun import BINARIES, Perun
from support.pprof import START, Crafted
from support.store import sql
from support.workloads import build, output_of

HOSTS = ("a", "b", "c")
ODD = "it's \"q\" \\ \\' \n;--,=%_*"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("shards")) as started:
        yield started


def folded(rng, is_new, slowdown):
    """Between the two sides a function is renamed, and one gets a suffix. Runs lack some stacks."""
    stacks = {f"main;serve;{f'step{i % 7}'};leaf{i % 11}": 40 + i for i in range(60)}
    stacks |= {f"main;{'parse.isra.0' if is_new else 'parse'};lex": 900, "main;lex": 50,
               f"main;serve;{'emit_v2' if is_new else 'emit'};write": 700,
               "main;serve;copy": 3000 * slowdown, "main;" + "down;" * 150 + "lex": 80}
    return "".join(f"{stack} {1000 * round(weight * rng.gauss(1, 0.02))}\n"
                   for stack, weight in stacks.items() if weight > 60 or rng.random() < 0.7)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A store with the names old and new, of which only host b got slower."""
    perun, rng = Perun(BINARIES["plain"], tmp_path_factory.mktemp("runs")), random.Random(1)
    for name, kernel in (("old", "6.1.0-25-amd64"), ("new", "6.12.9")):
        for host in HOSTS:
            files = [perun.write(f"{i}.folded", folded(rng, name == "new",
                                                       2 if (name, host) == ("new", "b") else 1))
                     for i in range(4)]
            perun("import", "--name", name, "--label", f"host={host}", "--label",
                  f"kernel={kernel}",
                  *files)
    return perun.store


def join(perun, cluster):
    cluster.empty()
    perun.environment["PERUN_FLEET_URL"] = cluster.urls
    perun("fleet", "init", "--cluster", "local")
    return perun


@pytest.fixture
def member(perun, cluster, filled):
    shutil.copy(filled, perun.store)
    return join(perun, cluster)


@pytest.fixture
def plain_member(plain_perun, cluster, filled):
    shutil.copy(filled, plain_perun.store)
    return join(plain_perun, cluster)


def of_fleet(perun, command, *words):
    return json.loads(perun("fleet", command, "--json", *words).stdout)


def without_ids(value):
    """Only a store numbers its runs and their generations."""
    if isinstance(value, dict):
        return {key: without_ids(each) for key, each in value.items()
                if key not in ("id", "generation")}
    return list(map(without_ids, value)) if isinstance(value, list) else value


def assert_as_local(perun, command, *words):
    local = perun.json(command, *words)
    assert without_ids(of_fleet(perun, command, *words)) == without_ids(local)
    return local


def test_results_equal_local_ones(member, cluster):
    assert "pushed 24 runs" in member("fleet", "push").stderr
    assert all(int(cluster.sql("SELECT count() FROM perun.cost_local", shard)) for shard in (1, 2))
    diff = assert_as_local(member, "diff", "--stacks", "old", "new")
    assert diff["matches"] and diff["functions"][0]["method"] == "t-test"
    assert_as_local(member, "report", "--top-down", "new")
    for options in (["--exact", "--threshold", "1"], ["--focus", "step[1-3]"], ["--hide", "lex"],
                    ["--exclude", "parse*", "--fold-recursion", "--bottom-up"]):
        assert_as_local(member, "diff", *options, "old", "new")
    assert member("fleet", "diff", "old", "new").stdout == member("diff", "old", "new").stdout


def test_the_page_equals_the_local_one(plain_member, browser, tmp_path):
    plain_member("fleet", "push")
    seen = []
    for words in (["diff"], ["fleet", "diff"]):
        plain_member(*words, "--html", "page.html", "old", "new")
        for view in ("functions", "stacks"):
            browser.open(tmp_path / "page.html", f"view={view}")
            seen.append(browser.rows())
        browser.open(tmp_path / "page.html", "view=flame")
        seen.append(browser.drawn("#flame-canvas"))
    assert seen[:3] == seen[3:] and all(seen)


def dump(store):
    """All that it holds of each run, by identity."""
    with sqlite3.connect(store) as db:
        db.text_factory = bytes
        return {identity: [
            db.execute("SELECT * FROM run WHERE id = ?", (run,)).fetchone()[3:], name,
            *(sorted(row[1:] for row in db.execute(f"SELECT * FROM {table} WHERE run = ?", (run,)))
              for table in ("label", "object", "loss", "thread", "metric", "stream", "chunk")),
            db.execute("SELECT name, object, file, inlined, code_hash FROM run_function JOIN "
                       "function ON id = function WHERE run = ? ORDER BY position",
                       (run,)).fetchall(),
        ] for run, identity, name in db.execute("SELECT id, identity, name FROM run").fetchall()}


def test_real_recordings_of_several_collectors(plain_perun, cluster, tmp_path):
    perun = join(plain_perun, cluster)
    (tmp_path / "app.c").write_text(
        "#include <stdlib.h>\nstatic inline void spin(long n) { for (volatile long i = 0; i < n;)"
        " i++; }\nvoid *volatile kept;\nvoid work(long n) { kept = malloc(n / 999); spin(n); }\n"
        "int main(int c, char **v) { work(atol(v[1])); return c > 2; }\n")
    for name, level in (("one", "-O0"), ("two", "-O2")):
        app = build(tmp_path / name / "app", str(tmp_path / "app.c"), level)
        perun("record", "--with", "perf,heap", "--repeat", 2, "--name", name, app, 20_000_000)
    perun("record", "--name", "two", app, 1000, "fail", status=1)
    perun("import", "--name", "scales", perun.write("a", "f;g 1.5\nf 2\n"),
          perun.write("b", "f;g 2.125\nf;h 1\n"))
    perun("fleet", "push")
    warnings = assert_as_local(perun, "diff", "one", "two")["target"]["warnings"]
    assert any("failed" in warning for warning in warnings)
    assert_as_local(perun, "diff", "--inline", "-m", "samples", "one", "two")
    assert_as_local(perun, "report", "--stacks", "two")
    assert_as_local(perun, "diff", "scales", "scales")
    assert "pulled 11 runs" in perun("fleet", "pull", "--store", "back.db", "*").stderr
    assert dump(tmp_path / "back.db") == dump(perun.store)
    assert "pulled 0 runs; the store had 4" in perun("fleet", "pull", "one").stderr


def test_kinds_of_error_stay_apart(member):
    read, write = error(0, "InvalidRead", "main;f"), error(1, "InvalidWrite", "main;f")
    leak = error(2, "Leak_DefinitelyLost", "main;g;f", leak=(8, "8 bytes in loss record 1 of 1"))
    rare = error(3, "InvalidRead", "main;rare")
    for name, runs in (("x", [[read, rare], [read, leak], [read]]),
                       ("y", [[read, write], [write, leak], [write, rare]])):
        member("import", "--name", name, *(member.write(f"{i}.xml", memcheck(*errors))
                                           for i, errors in enumerate(runs)))
    member("fleet", "push", "x", "y")
    diff = assert_as_local(member, "diff", "x", "y")
    assert {(row["kind"], row["status"]) for row in diff["errors"]} >= {
        ("InvalidWrite", "new"), ("InvalidRead", "fewer")}
    assert {row["verdict"] for row in diff["functions"] if row["name"] == "rare"} == {"same"}
    assert_as_local(member, "diff", "--focus", "g", "x", "y")


def test_a_metric_in_two_units_names_the_selector(plain_member):
    for unit in ("bytes", "count"):
        profile = Crafted(f"space/{unit}").sample(["main"], 1)
        plain_member("import", "--name", "odd", plain_member.write("a.pprof", bytes(profile)))
    plain_member("fleet", "push", "odd")
    for view in ([], ["--by", "name"]):
        assert "odd: metric 'space' comes both in" in plain_member.refuses("fleet", "report",
                                                                           *view, "odd")


def test_runs_of_any_date_that_count_samples_in_other_ways(member):
    """Samples are a metric of their own, or are counted behind another, or not at all."""
    files = []
    for year, types, values in ((2020, ["samples/count"], [5]),
                                (2010, ["samples/count", "cpu/nanoseconds"], [7, 7000]),
                                (2015, ["cpu/nanoseconds"], [3000])):
        profile = Crafted(*types).add(START, (year - 1970) * 365 * 86400 * 10**9)
        profile.sample(["main", "f"], *values).sample(["main", "g", "f"], *values)
        files.append(member.write(f"{year}.pprof", bytes(profile.sample(["main"], *values))))
    member("import", "--name", "x", *files)
    member("import", "--name", "y", *reversed(files))
    member("fleet", "push", "x", "y")
    for name in "xy":
        assert {metric["name"]: metric["total"] for metric in assert_as_local(
            member, "report", name)["metrics"]} == {"samples": 18, "cpu": 15000}
    assert_as_local(member, "diff", "-m", "samples", "--hide", "f", "x", "y")


def test_selectors_and_groups(member, cluster):
    sql(member.store, "UPDATE run SET date = 1000000000 WHERE id <= 2")
    member("fleet", "push")
    for selector, count in (("kernel=6.1", 12), ("kernel=6.12,host!=a", 8), ("n*,host=b", 4),
                            ("date<2001-09-10", 2), ("old,age<1d", 10), ("kernel=6.*-amd64", 12),
                            ("source=folded", 24), ("missing=x", 0), ("host=.", 0)):
        assert len(of_fleet(member, "list", selector)["runs"]) == count, selector
    groups = of_fleet(member, "diff", "--by", "host", "kernel=6.1", "kernel=6.12")["groups"]
    assert [group["value"] for group in groups if group["verdict"] == "worse"] == ["b"]
    [whole] = of_fleet(member, "diff", "old,host=b", "new,host=b")["metrics"]
    assert all(groups[0][key] == whole[key] for key in ("base", "target", "low", "high", "p"))
    assert "worse in 1 of 3" in member("fleet", "diff", "--by", "host", "old", "new").stdout
    assert [group["runs"] for group in of_fleet(member, "report", "--by", "name",
                                                "*")["groups"]] == [
        12, 12]
    assert "mixes" in member("fleet", "report", "host=a").stderr
    for words, cause in ((["report", "nothing"], "no runs"), (["list", "date>soon"], "no date"),
                         (["list", "date<2026-02-30"], "no date"),
                         (["list", "date>26-03-01"], "no date"),
                         (["list", "host<3"], "only date"), (["list", "a,,b"], "expected"),
                         (["report", "--by", "rack", "old"], "label 'rack'"), (["fly"], "unknown"),
                         (["init", "--cluster", "other"], "no cluster"),
                         (["init", "--cluster", "a'b"], "letters"), (["expire"], "--older-than")):
        assert cause in member.refuses("fleet", *words)


def test_odd_names_and_labels_stay_data(member):
    name = "a'b\\c\"d"
    member.write("odd.json", json.dumps([{"ts": 0, "dur": 5, "ph": "X", "name": ODD, "tid": 1}]))
    member("import", "--name", name, "--label", f"k'\\={ODD}", "odd.json")
    member("fleet", "push")
    quoted = "".join("\\" + sign if sign in "\\,=*" else sign for sign in ODD)
    for selector in (f"k'\\\\={quoted}", f"k'\\\\={quoted[:-2]}*", name.replace("\\", "\\\\")):
        [run] = of_fleet(member, "list", selector)["runs"]
        assert (run["name"], run["labels"]["k'\\"]) == (name, ODD)
    assert of_fleet(member, "report", selector)["functions"][0]["name"] == ODD
    assert not of_fleet(member, "list", "host=' OR 1 --")["runs"]


def test_stores_agree_on_ids(plain_member, cluster):
    for store, text in (("x.db", "a;b 1\na;c 2\n"), ("y.db", "z 5\na;c 7\n")):
        plain_member("import", "--store", store, "--name", "n", plain_member.write("f", text))
        plain_member("fleet", "push", "--store", store)
    assert cluster.sql("SELECT count(), uniq(id) FROM perun.stack") == "3\t3"
    assert cluster.sql("SELECT sum(value) AS all FROM perun.cost GROUP BY stack ORDER BY all") == (
        "1\n5\n9")
    plain_member("fleet", "push", "old")
    before = cluster.sql("SELECT uniqExact(id) FROM perun.stack")
    plain_member("import", "--name", "few", plain_member.write("f", "a;c 1\nnew 1\n"))
    plain_member("fleet", "push", "few")
    assert int(cluster.sql("SELECT count() FROM perun.stack")) == int(before) + 1


def test_pushes_at_once_and_again_count_once(plain_member, cluster):
    for process in [plain_member.start("fleet", "push") for _ in range(3)]:
        with process:
            assert process.wait() == 0, process.stderr.read()
    assert "pushed 0 runs; the fleet had 24" in plain_member("fleet", "push").stderr
    cluster.sql("INSERT INTO perun.run_local SELECT * FROM perun.run_local")
    assert len(of_fleet(plain_member, "list")["runs"]) == 24
    assert_as_local(plain_member, "diff", "old", "new")


def test_a_push_that_another_overtakes_counts_once(plain_member, cluster):
    def overtake(statement):
        if "INSERT INTO perun.cost" in statement:
            plain_member("fleet", "push")
        return True
    with proxy(cluster, overtake) as url:
        plain_member("fleet", "push", env={"PERUN_FLEET_URL": url})
    assert cluster.sql("SELECT count() FROM perun.run") == "48"
    assert_as_local(plain_member, "diff", "old", "new")


def test_a_killed_push_is_never_seen(plain_member, cluster):
    before = plain_member.store.read_bytes()
    for table in ("function", "stack", "archive", "cost", "function_cost"):
        def kill(statement):
            if f"INSERT INTO perun.{table} " in statement:
                process.kill()
            return f"INSERT INTO perun.{table} " not in statement
        with proxy(cluster, kill) as url, plain_member.start(
                "fleet", "push", env={"PERUN_FLEET_URL": url}) as process:
            assert process.wait() == -signal.SIGKILL
        assert not of_fleet(plain_member, "list")["runs"]
    plain_member("fleet", "push")
    assert_as_local(plain_member, "diff", "old", "new")
    assert plain_member.store.read_bytes() == before


@pytest.mark.parametrize("table", ["cost", "run"])
def test_an_insert_whose_answer_is_lost_counts_once(plain_member, cluster, table):
    inserts = []

    def lose_first(statement):
        inserts.extend([statement] * (f"INSERT INTO perun.{table} " in statement))
        return inserts != [statement]
    with proxy(cluster, lose_first) as url:
        plain_member("fleet", "push", env={"PERUN_FLEET_URL": url})
    assert len(inserts) == 2
    assert_as_local(plain_member, "diff", "old", "new")


def test_a_shard_that_is_down_gives_no_totals(plain_member, cluster):
    plain_member("fleet", "push", "old")
    stopped = []

    def stop_midway(statement):
        if "FROM perun.run" in statement and not stopped:
            stopped.append(cluster.control("stop", 2))
        return True
    try:
        with proxy(cluster, stop_midway) as url:
            assert "shard" in plain_member.refuses("fleet", "report", "old",
                                                   env={"PERUN_FLEET_URL": url})
        for words in (["push"], ["diff", "old", "old"]):
            message = plain_member.refuses("fleet", *words)
            assert "shard" in message and "127.0.0.1" not in message
    finally:
        cluster.control("start", 2)
    assert "pushed 12 runs" in plain_member("fleet", "push").stderr
    assert_as_local(plain_member, "diff", "old", "new")


@pytest.mark.parametrize("table, words", [
    ("cost", ["report", "old"]), ("stack", ["report", "old"]), ("archive", ["pull", "*"]),
    ("function_cost", ["diff", "old", "new"])])
def test_a_shard_that_has_lost_data_gives_no_totals(plain_member, cluster, table, words):
    plain_member("fleet", "push")
    for shard in (1, 2):
        cluster.sql(f"TRUNCATE TABLE perun.{table}_local", shard)
    done = plain_member("fleet", *words, "--store", "new.db", status=2)
    assert "lost data" in done.stderr and not (plain_member.directory / "new.db").exists()


def test_expiry(plain_member, cluster):
    sql(plain_member.store, "UPDATE run SET date = 1000000000 WHERE name = 'old'")
    plain_member("fleet", "push")
    cluster.sql("INSERT INTO perun.archive_local VALUES (5, 0, 'left by a push long ago')")
    assert "would remove 12" in plain_member("fleet", "expire", "--older-than", "1y",
                                             "--dry-run").stderr
    assert "all servers" in plain_member.refuses("fleet", "expire", "old", env={
        "PERUN_FLEET_URL": cluster.urls.split()[0]})
    assert "removed 12" in plain_member("fleet", "expire", "--older-than", "1y").stderr
    assert {run["name"] for run in of_fleet(plain_member, "list")["runs"]} == {"new"}
    assert_as_local(plain_member, "report", "new")
    deadline = time.monotonic() + 100
    while {cluster.sql(f"SELECT uniqExact(upload) FROM perun.{table}")
           for table in ("cost", "function_cost", "archive")} != {"12"}:
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_schema(member, cluster):
    member("fleet", "init", "--cluster", "local")
    cluster.sql("INSERT INTO perun.version_local VALUES (2)", 2)
    for words in (["list"], ["init", "--cluster", "local"]):
        assert "version 2" in member.refuses("fleet", *words)
    cluster.empty()
    assert "fleet init" in member.refuses("fleet", "list")
    assert "addresses of all" in member.refuses("fleet", "init", "--cluster", "local", env={
        "PERUN_FLEET_URL": cluster.urls.split()[0]})


def test_addresses_and_credentials_stay_out_of_messages(member, cluster):
    closed = free_ports(1)
    for url, cause in ((f"http://someone:hush@127.0.0.1:{cluster.port}", "refuses this user"),
                       (f"http://someone:hush@127.0.0.1:{closed}", "cannot reach"),
                       (f"http://127.0.0.1:{closed}/hush@127.0.0.1", "write an address"),
                       ("someone:hush@127.0.0.1", "write an address"), (None, "no fleet is named")):
        message = member.refuses("fleet", "list", env={"PERUN_FLEET_URL": url})
        assert cause in message
        assert not any(secret in message for secret in ("someone", "hush", "127.0.0.1",
                                                        str(closed)))
    (member.directory / ".config/perun").mkdir(parents=True)
    member.write(".config/perun/fleet",
                 f"# ours\r\n\r\nhttp://default:@127.0.0.1:{cluster.port}/ # first\r\n".encode(
                     "utf-8-sig"))
    member("fleet", "push", env={"PERUN_FLEET_URL": None})
    assert b"127.0.0.1" not in member.store.read_bytes()


def test_https_verifies_certificates(plain_member, cluster, tmp_path):
    for name, address in (("right", "127.0.0.1"), ("wrong", "127.0.0.2")):
        pem = tmp_path / f"{name}.pem"
        pem.write_text(output_of(
            "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-keyout", "-", "-subj", "/CN=test", "-addext",
            f"subjectAltName=IP:{address}"))
        with proxy(cluster, certificate=pem) as url:
            assert "certificate" in plain_member.refuses("fleet", "list",
                                                         env={"PERUN_FLEET_URL": url})
            plain_member("fleet", "list", env={"PERUN_FLEET_URL": url, "PERUN_FLEET_CA": pem},
                         status=0 if name == "right" else 2)
