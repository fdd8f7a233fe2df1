"""Reading and writing folded stacks."""

import random

import pytest

from support.samples import folded_text, joined, random_stacks

LONG = "x" * 300_000
FORMS = {
    "repeated stacks add up": ("a;b 1\na 2\na;b 3\n", {"a;b": 4, "a": 2}),
    "names that extend each other": ("a;b 1\na;bc 2\na;b;c 3\nab 4\na 5\n",
                                     {"a;b": 1, "a;bc": 2, "a;b;c": 3, "ab": 4, "a": 5}),
    "spaces and numbers in names": ("run (x.py:3);f(int, int) 2;g 7 3\na 1\n",
                                    {"run (x.py:3);f(int, int) 2;g 7": 3, "a": 1}),
    "markup": ("<a href='x'>&\"b\";c 1\n", {"<a href='x'>&\"b\";c": 1}),
    "suffixes and addresses": ("[unknown <40>];read_[k] 2\n", {"[unknown <40>];read_[k]": 2}),
    "bytes that are not UTF-8": (b"caf\xe9 1\n", {"caf\udce9": 1}),
    "tabs and padding": ("  a;b\t 3  \n", {"a;b": 3}),
    "an indented name of hex letters": ("    m;x 1\n    dead 3\n", {"m;x": 1, "dead": 3}),
    "indented names that are all hex": ("\tf 1\n\tdeadbeef 3\n", {"f": 1, "deadbeef": 3}),
    "a padded count after a colon": (f"at: f;g {7:20}\n", {"at: f;g": 7}),
    "a hash and several frames": ("# note\n#define;b 2\n", {"#define;b": 2}),
    "comments and blank lines": ("#Samples: 120\n# made by x 1\n\n#\na 1\n \n# end\n", {"a": 1}),
    "Ruby classes": ("#<Class:A>;b 2\n#<Class:B> 1\n", {"#<Class:A>;b": 2, "#<Class:B>": 1}),
    "fractions": ("a 3\nb 31.23\nc 19.0\nb 0.005\n", {"a": 3, "b": 31.235, "c": 19}),
    "exponents": ("a 1e+06\nb 2.5e-1\n", {"a": 1000000, "b": 0.25}),
    "zero counts": ("a 0\nb 1\n", {"b": 1}),
    "the largest count": (f"a {2**63 - 1}\n", {"a": 2**63 - 1}),
    "empty names": ("a;;b 1\n 2\n", {"a;[unknown];b": 1, "[unknown]": 2}),
    "names that look like a sample's header": ("app;f 1.5: g: 2\n", {"app;f 1.5: g:": 2}),
    "a first line longer than any buffer": (f"{LONG};b 1\n", {f"{LONG};b": 1}),
}


@pytest.mark.parametrize("form", FORMS)
def test_form(perun, form):
    text, expected = FORMS[form]
    perun("import", "--name", "stored", perun.write("input", text))
    assert perun.folded("input") == perun.folded("stored") == expected


def test_whole_numbers_have_no_decimals(perun):
    done = perun("export", "--format", "folded", "-", input="a 0.5\na 0.5\nb 0.25\n")
    assert done.stdout == "a 1\nb 0.25\n"


def test_order_of_lines_does_not_matter_and_export_is_a_fixed_point(perun):
    stacks = random_stacks(1, 2000)
    lines = folded_text(stacks).splitlines(keepends=True)
    exports = {perun("export", "-f", "folded", "-", input="".join(order)).stdout
               for order in (sorted(lines), random.Random(1).sample(lines, len(lines)))}
    assert len(exports) == 1
    export = exports.pop()
    assert perun("export", "-f", "folded", "-", input=export).stdout == export
    assert perun.folded("-", input=export) == joined(stacks)


def test_two_profiles_give_two_columns(perun):
    base, target = perun.write("a", "m;x 1\nm;y 2\n"), perun.write("b", "m;y 3\nm;z 0.5\n")
    difference = perun("export", "-f", "folded", base, target).stdout
    assert difference == "m;x 1 0\nm;y 2 3\nm;z 0 0.5\n"
    assert "two numbers" in perun("report", "-", input=difference).stderr


def test_comments_that_could_be_stacks_are_reported(perun):
    text = "#Samples: 120\n# version 2\n## part 1\n#no count\n# main;old 4\nmain 1\n#tag 3\n"
    report = perun.json("report", "-", input=text)
    assert report["metrics"][0]["total"] == 1
    assert [(loss["kind"], loss["count"]) for loss in report["runs"][0]["losses"]] == [
        ("comments", 3)]


@pytest.mark.parametrize("view", ["--top-down", "--bottom-up"])
def test_a_deep_tree_shows_depths_as_numbers(perun, view):
    paths = [perun.write(f"side{count}", f"{';'.join(['f'] * 500)} {count}\n") for count in (1, 2)]
    for command in (["report", paths[0]], ["diff", *paths]):
        rows = [line for line in perun(*command, view).stdout.split("\n") if line.endswith(" f")]
        assert [len(row) - len(rows[0]) for row in rows] == [2 * min(i, 32) for i in range(500)]
        assert "[" not in rows[32] and rows[33].endswith("[33] f") and "[499] f" in rows[-1]


def test_rounding_is_reported(perun):
    [run] = perun.json("report", "-", input="a 0.12345678912\nb 1\n")["runs"]
    assert [(loss["kind"], loss["count"]) for loss in run["losses"]] == [("rounded", 1)]


@pytest.mark.parametrize("line, cause", [
    ("main;b", "no count"), ("17", "no count"), ("main;b many", "'many'"), ("main;b -4", "'-4'"),
    ("main;b 1,234", "'1,234'"), ("main;b nan", "'nan'"), (f"main;b {2**63}", "2^63"),
    (f"main;b {2**63 - 1}", "2^63"), ("main;\0 1", "NUL"), ("\033[2J x\033", "\\x1b"),
])
def test_bad_line(perun, line, cause):
    good = perun.write("good", "main 1\n")
    perun("import", good)
    perun.write("bad", f"main;a 1\n\n{line}\nmain;c 1\n")
    message = perun.refuses("import", good, "bad")
    assert "bad: line 3" in message and cause in message


def test_deepest_stack(perun):
    stack = ";".join(["f"] * 100_000)
    perun("import", "--name", "deep", "-", input=f"{stack} 2\n")
    assert perun.folded("deep") == {stack: 2}
    for view in ("--top-down", "--bottom-up"):
        assert len(perun.json("diff", view, "deep", "deep")["functions"]) == 1
        with perun.start("report", view, "deep") as process:
            assert 100_000 < len(process.stdout.read(100_000_000)) < 100_000_000
    message = perun.refuses("import", "-", input=f"{stack};f 2\n")
    assert "line 1" in message and "100000" in message


def test_longest_line(plain_perun):
    message = plain_perun.refuses("import", "-", input=b"a 1\n" + b"x" * (65 << 20))
    assert "line 2" in message and "64 MiB" in message
