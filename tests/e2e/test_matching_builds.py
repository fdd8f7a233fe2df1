"""Matching on real builds of one program, recorded with perf."""

import pytest

from support import perf
from support.perun import ROOT
from support.reports import renames
from support.workloads import build, output_of

SOURCE = ROOT / "contrib/demo/wordcount.c"
RENAMES = {"hash_word": "digest", "same_word": "equal", "find_entry": "look_up",
           "write_page": "fill"}
SEPARATE = ["-O1", "-fno-inline", "-fno-optimize-sibling-calls"]


def recorded(directory, *flags, source=SOURCE):
    program = build(directory / "wordcount", str(source), *flags)
    return perf.record(directory / "perf.data", "-e cpu-clock:u -F 499 --call-graph dwarf,1024",
                       program)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("base"), *SEPARATE)


def unpaired(result):
    return sum(trace["base"] + trace["target"] for trace in result["traces"]
               if trace["kind"] in ("new", "missing"))


def check_paired(perun, base, target):
    exact, matched = (perun.json("diff", "--stacks", *options, base, target)
                      for options in (["--exact"], []))
    assert unpaired(matched) < 0.05 * unpaired(exact)
    return matched


def test_renames_by_code(plain_perun, base, tmp_path):
    target = recorded(tmp_path, *SEPARATE, *(f"-D{old}={new}" for old, new in RENAMES.items()))
    result = check_paired(plain_perun, base, target)
    assert renames(result) == RENAMES
    assert all(match["reasons"] == ["renamed-by-code"] for match in result["matches"])


def test_other_inlining(plain_perun, base, tmp_path):
    result = check_paired(plain_perun, base, recorded(tmp_path, "-O2"))
    assert not renames(result)
    row = next(row for row in result["functions"] if row["name"] == "hash_word")
    assert row["base"] > 0 and row["target"] > 0


def test_a_replacement_is_not_a_rename(plain_perun, base, tmp_path):
    text = SOURCE.read_text()
    start = text.index("static unsigned hash_word")
    other = ("static unsigned mix(const char *w) { unsigned h = 7; for (int i = 0; w[i]; i++) "
             "h = (h << 5 | h >> 27) ^ (unsigned char)w[i] * 2654435761u; return h % BUCKETS; }\n")
    text = text[:start] + other + text[text.index("\n}\n", start) + 3:].replace("hash_word", "mix")
    (tmp_path / "wordcount.c").write_text(text)
    target = recorded(tmp_path, *SEPARATE, source=tmp_path / "wordcount.c")
    assert not renames(plain_perun.json("diff", base, target))


def test_a_move_to_another_file(plain_perun, base, tmp_path):
    (tmp_path / "moved.c").write_text(SOURCE.read_text())
    result = check_paired(plain_perun, base,
                          recorded(tmp_path, *SEPARATE, source=tmp_path / "moved.c"))
    assert {reason for match in result["matches"] for reason in match["reasons"]} == {"moved"}


def test_a_rename_that_only_git_knows(plain_perun, tmp_path):
    body = "(int n)\n{\n\tint sum = 0;\n\twhile (n--)\n\t\tsum += n * n;\n\treturn sum;\n}\n"
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    output_of(*git, "init", "-q")
    for name in "squares", "power_sum":
        plain_perun.write("app.c", f"int {name}{body}")
        output_of(*git, "add", "app.c")
        output_of(*git, "commit", "-qm", name)
        plain_perun("import", "--name", f"with {name}", "-", input=f"main;{name} 100\n")
    result = plain_perun.json("diff", "with squares", "with power_sum")
    assert renames(result) == {"squares": "power_sum"}
