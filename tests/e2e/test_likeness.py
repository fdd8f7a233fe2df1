"""The same thing has the same option, the same key and the same kind of message in all commands."""

import collections
import json
import re

import pytest

from support.options import all_commands
from support.perun import BINARIES, Perun
from support.store import add, listed, many_stacks, text_of

Option = collections.namedtuple("Option", "letter value")
FILTERS = {"--thread", "--process", "--task", "--time", "--focus", "--exclude", "--hide",
           "--fold-recursion", "--hide-templates", "--where"}
# They run another program, or write a format of their own.
WITHOUT_JSON = {"gdb", "cc", "c++", "completion", "manual", "export", "callgraph", "fleet",
                "fleet init"}
# Their result is a change to a store, or their -o is another file.
WITHOUT_OUTPUT = {"ktrace", "import", "rm", "merge", "fleet push", "fleet pull", "fleet expire"}


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    """{command: {option: Option}}, as the help has it."""
    perun = Perun(BINARIES["plain"], tmp_path_factory.mktemp("likeness"))
    found = {}
    for command in all_commands(perun):
        rows = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)(?: (\S+))?",
                          perun(*command, "--help").stdout, re.MULTILINE)
        assert len({row[1] for row in rows}) == len(rows), f"{command} repeats an option"
        found[" ".join(command)] = {name: Option(letter, value) for letter, name, value in rows}
    return found


def having(matrix, option):
    return {command for command, options in matrix.items() if option in options}


def test_a_letter_means_one_option_and_that_has_it_everywhere(matrix):
    letters, names = collections.defaultdict(set), collections.defaultdict(set)
    for options in matrix.values():
        for name, option in options.items():
            letters[name].add(option.letter)
            names[option.letter].add(name)
    assert names.pop("") and names["-m"] == {"--metric"}
    assert not {key: found for key, found in {**letters, **names}.items() if len(found) > 1}


@pytest.mark.parametrize("option, value", [("--metric", "METRIC"), ("--limit", "N"),
                                           ("--output", "FILE"), ("--name", "NAME"),
                                           ("--repeat", "K"), ("--threshold", "P")])
def test_a_value_has_one_name(matrix, option, value):
    assert {matrix[command][option].value for command in having(matrix, option)} == {value}


def test_options_come_together(matrix):
    assert matrix.keys() - having(matrix, "--json") == WITHOUT_JSON
    assert having(matrix, "--json") - having(matrix, "--output") == WITHOUT_OUTPUT
    assert having(matrix, "--limit") == having(matrix, "--top")
    for command in having(matrix, "--thread"):
        assert FILTERS <= matrix[command].keys()


@pytest.fixture
def pair(perun):
    add(perun, "old", text_of(many_stacks(5)))
    add(perun, "new", text_of({stack: 900 * count for stack, count in many_stacks(5).items()}))
    return perun


@pytest.mark.parametrize("words, key", [
    (["report", "old"], "functions"), (["diff", "old", "new"], "functions"),
    (["query", "old", "functions"], "rows"), (["sql", "SELECT * FROM functions"], "rows"),
    (["list"], "profiles"), (["list", "--runs"], "profiles"),
])
def test_limit_cuts_json_too(pair, words, key):
    whole = pair.json(*words)[key]
    kept = whole[-1:] if words[0] == "list" else whole[:1]
    assert len(whole) > 1 and pair.json(*words, "--top", 1)[key] == kept
    assert pair.json(*words, "--limit", 0)[key] == whole


def test_limit_cuts_csv_too(pair):
    assert pair("query", "old", "functions | select name", "--csv", "--limit=2").stdout == (
        "name\nf4\nf3\n")


@pytest.mark.parametrize("line, status", [
    ("report old", 0), ("diff --json old new", 0), ("check old new", 1), ("explain old new", 0),
    ("verify old total<1", 1), ("query old stacks --csv", 0), ("list", 0), ("log", 0), ("fsck", 0),
])
def test_output_goes_to_a_file(plain_perun, line, status):
    perun = plain_perun
    add(perun, "old", "f 100\n")
    add(perun, "new", "f 900\n")
    printed = perun(*line.split(), status=status).stdout
    assert printed and not perun(*line.split(), "-o", "out", status=status).stdout
    assert (perun.directory / "out").read_text() == printed


@pytest.mark.parametrize("words", [
    "record --output", "record --with heap --ledger", "record --with heap --traces",
    "record --with itt --itt-log", "record --with llvm --tally", "ktrace --save-plan"])
def test_collectors_spare_the_store(pair, words):
    before = pair.store.read_bytes()
    assert "is the store" in pair.refuses(*words.split(), "profiles.db", "--", "true")
    assert pair.store.read_bytes() == before


def test_output_spares_what_is_there(pair):
    out, folded = pair.write("out", "kept"), pair.write("a.folded", "f 1\n")
    pair.refuses("report", "-o", "out", "absent")
    assert "is the store" in pair.refuses("list", "-o", "profiles.db")
    assert "to read" in pair.refuses("report", "-o", "a.folded", "./a.folded")
    assert "No space" in pair.refuses("report", "-o", "/dev/full", "old")
    assert "--html" in pair.refuses("report", "-o", "out", "--html", "page.html", "old")
    assert (out.read_text(), folded.read_text()) == ("kept", "f 1\n")
    assert not [*pair.directory.glob("*.tmp")]
    assert pair("report", "-o", "-", "old").stdout == pair("report", "old").stdout


def test_what_is_stored_is_told_as_list_tells_it(perun):
    add(perun, "other", "f 1\n")
    perun.write("a.folded", "f 1\n")
    for name, count, words in (
            ("a", 2, ["import", "a.folded", "a.folded"]),
            ("both", 3, ["merge", "--name", "both", "a", "other"]),
            ("echo", 2, ["record", "--with", "time", "--repeat", 2, "--", "echo", "hello"])):
        done = perun(words[0], "--json", *words[1:])
        assert json.loads(done.stdout) == {"added": count, **perun.json("list", name)}
    assert done.stderr.startswith("hello\nhello\n")
    assert perun.json("import", "--store", "copy.db", "profiles.db").keys() == {"added", "known"}
    assert perun.json("rm", "--dry-run", "a") == {"would_remove": 2, **perun.json("list", "a")}
    assert perun.json("rm", "a") == {"removed": 2} and "a" not in listed(perun)


@pytest.mark.parametrize("line, meant", [
    ("dif old new", "diff"), ("fleet psuh", "push"), ("diff --limt=3 old new", "--limit"),
    ("report --colour never old", "--color"), ("diff odl new", "old"), ("log ol", "old"),
    ("rm nwe", "new"), ("report zzz", None), ("report old~1", None), ("report -Z old", None),
    ("report --quickly old", None),
])
def test_a_slip_gets_a_guess(pair, line, meant):
    assert re.findall(r"did you mean '(.*?)'\?", pair.refuses(*line.split())) == (
        [meant] if meant else [])


def test_export_takes_the_format_from_the_name(pair):
    for name in ("svg", "csv", "folded"):
        pair("export", "-o", f"out.{name}", "old")
        assert (pair.directory / f"out.{name}").read_text() == pair("export", "-f", name,
                                                                    "old").stdout
    assert "--format" in pair.refuses("export", "-o", "out.json", "old")


def test_check_and_verify_answer_alike(pair):
    pair.write(".perun.properties", "total < 1\n")
    checked, verified = (pair.json(*words, "new", status=1) for words in (["check", "old"],
                                                                          ["verify"]))
    assert checked["result"] == verified["result"] == "fail"
    assert checked["properties"] == verified["properties"]
    total, = pair.json("diff", "old", "new")["metrics"]
    for key in ("verdict", "method", "p", "low", "high"):
        assert checked["checks"][0][key] == pytest.approx(total[key], rel=1e-5)


def test_a_slip_in_the_gate(pair):
    assert "is the store" in pair.refuses("check", "--junit", "profiles.db", "old", "new")
    pair.write(".perun.conf", "[metric wieght]\nthreshold=1\n[metric peak_rss]\nthreshold=9\n")
    assert pair("check", "old", "old").stderr == (
        "perun: warning: a rule names the unknown metric 'wieght'; did you mean 'weight'?\n")
