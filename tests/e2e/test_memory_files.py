"""Files of Massif, DHAT and Memcheck whose right reading is known, and diffs of errors."""

import gzip
import json

import pytest

from support.memory_tools import DHAT, MASSIF, MEMCHECK, dhat, error, memcheck, snapshot


def totals(perun, path):
    return {metric["name"]: metric["total"] for metric in perun.json("report", path)["metrics"]}


def test_massif_peak_by_stack(perun):
    path = perun.write("m", MASSIF)
    assert totals(perun, path) == {"heap_peak": 100, "heap_extra_peak": 8, "stack_peak": 64}
    assert perun.folded(path) == {"main;ns::grow<int>": 50, "[truncated];ns::grow<int>": 10,
                                  "[unknown]": 35, "[below threshold]": 5}
    assert perun.folded("--inline", path)["main;ns::grow<int>;reserve"] == 50
    objects = {row["name"]: row["object"] for row in perun.json("report", path)["functions"]}
    assert (objects["main"], objects["[unknown]"]) == ("app", "libz.so.1")
    assert "15 bytes" in perun("report", path).stderr


def test_massif_peak_without_a_tree(perun):
    path = perun.write("m", MASSIF + snapshot(3, 9, 130))
    assert totals(perun, path)["heap_peak"] == 130
    assert perun.folded(path)["[no snapshot]"] == 30
    assert "no stacks at the peak" in perun("report", path).stderr


@pytest.mark.parametrize("unit, milliseconds", [("ms", 7), ("i", 7e-6), ("B", 7e-6)])
def test_massif_snapshots_are_stored(perun, unit, milliseconds):
    perun("import", "--name", "m", perun.write("in", MASSIF.replace("unit: ms", f"unit: {unit}")))
    counters = json.loads(perun("export", "--format", "gecko", "m").stdout)["counters"]
    heap = next(counter["samples"] for counter in counters if counter["name"] == "heap_peak")
    assert heap["count"] == [0, 0, 100, -60]
    assert heap["time"][-1] == pytest.approx(milliseconds)


@pytest.mark.parametrize("written, name", [
    ("f(int) [clone .part.0]", "f"),
    ("memcpy@@GLIBC_2.14", "memcpy"),
    ("call_init.part.0", "call_init.part.0"),
    ("operator new[](unsigned long)", "operator new[]"),
    ("operator()", "operator()"),
    ("A::operator bool() const", "A::operator bool"),
    ("A::operator->() const &", "A::operator->"),
    ("(anonymous namespace)::f(void (*)(int))", "(anonymous namespace)::f"),
    ("f(int)::{lambda(int)#1}::operator()(int) const", "f(int)::{lambda(int)#1}::operator()"),
    ("std::pair<int, int> const& a::f<int, char>(int)", "a::f<int, char>"),
    ("bool std::operator< <int>(int, int)", "std::operator< <int>"),
    ("non-virtual thunk to A::f(int)", "non-virtual thunk to A::f(int)"),
    ("<T as a::B>::c", "<T as a::B>::c"),
])
def test_names_are_as_perf_shows_them(perun, written, name):
    assert perun.folded(perun.write("d", dhat([f"0x1: {written} (a.cc:1)"]))) == {name: 30}


def test_dhat_rs(perun):
    path = perun.write("d", DHAT)
    assert totals(perun, path) == {"alloc_bytes": 30, "alloc_count": 3, "heap_peak": 20,
                                   "leaked_bytes": 10}
    assert perun.folded("--inline", path) == {"app::main;app::fill;alloc::vec::Vec<T,A>::push": 30}
    ad_hoc = perun.write("a", dhat(["0x1: f (a.rs:1:1)"], mode="rust-ad-hoc", bklt=False))
    assert totals(perun, ad_hoc) == {"units": 30, "events": 3}


def test_recursion_is_not_inlining(perun):
    frames = ["0x1: step (a.c:1)", "0x1: walk (a.c:5)"] * 2 + ["0x2: main (a.c:9)", "0x37: ???"]
    assert perun.folded(perun.write("d", dhat(frames))) == {"main;walk;walk": 30}


def test_memcheck_counts_and_leaks(perun):
    perun("import", "--name", "m", perun.write("in", MEMCHECK))
    assert totals(perun, "m") == {"errors": 3, "occurrences": 9, "leaked_bytes": 48}
    assert [(row["kind"], ";".join(row["stack"]), row["occurrences"], row["leaked_bytes"])
            for row in perun.json("report", "m")["errors"]] == [
        ("InvalidRead", "main;parse", 7, 0), ("Leak_DefinitelyLost", "main;make;malloc", 1, 16),
        ("Leak_IndirectlyLost", "main;link;malloc", 1, 32)]


def test_only_the_last_search_for_leaks_counts(perun):
    searches = [error(size, "Leak_DefinitelyLost", "main;malloc", leak=(size, "loss record 1 of 1"))
                for size in (10, 30)]
    assert totals(perun, perun.write("x", memcheck(*searches)))["leaked_bytes"] == 30


def test_memcheck_cut_short(perun):
    path = perun.write("x", MEMCHECK[:MEMCHECK.index("<fn>link") + 6])
    assert totals(perun, path)["errors"] == 1
    assert "cut short" in perun("report", path).stderr


def test_memcheck_with_raw_bytes(perun):
    content = MEMCHECK.replace("parse", "pärse").encode().replace(b"./app", b"\1\xff")
    path = perun.write("x", content)
    assert "main;pärse" in perun.folded(path)


@pytest.mark.parametrize("content", [MASSIF, DHAT, MEMCHECK], ids=["massif", "dhat", "memcheck"])
def test_files_as_people_save_them(perun, content):
    expected = perun.folded(perun.write("plain", content))
    for variant in ("\ufeff\n" + content.replace("\n", "\r\n"), content.encode("utf-16"),
                    gzip.compress(content.encode())):
        assert perun.folded(perun.write("variant", variant)) == expected


BAD = {
    "cut short": MASSIF[:MASSIF.index(" n0: 35")],
    "callers hold more": MASSIF.replace("n0: 35", "n0: 99"),
    "needs a number": MASSIF.replace("time=5", "time=x"),
    "time unit": MASSIF.replace("unit: ms", "unit: h"),
    "version 3": dhat([], dhatFileVersion=3),
    "'tb' needs": DHAT.replace('"tb": 30', '"tb": -1'),
    "entities": MEMCHECK.replace("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>'),
    "%p": MEMCHECK + "<error></error>",
    "helgrind": MEMCHECK.replace(">memcheck<", ">helgrind<"),
    "limit": memcheck("<a>" * 1000),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files(perun, cause):
    assert cause in perun.refuses("import", "--name", "x", perun.write("in", BAD[cause]))


def changes(perun, base, target):
    paths = perun.write("base", memcheck(*base)), perun.write("target", memcheck(*target))
    rows = perun.json("diff", *paths)["errors"]
    return paths, [(row["status"], row["kind"], ";".join(row["stack"])) for row in rows]


def test_moved_errors_are_the_same(perun):
    paths, rows = changes(perun, [error(0, "InvalidRead", "main;f.part.0")],
                          [error(5, "InvalidRead", "main;f", shift=40)])
    assert rows == [("same", "InvalidRead", "main;f")]
    perun("check", *paths)


@pytest.mark.parametrize("kind, stack", [("InvalidWrite", "main;f;memcpy"),
                                         ("InvalidRead", "main;g;memcpy")])
def test_a_fixed_error_does_not_hide_a_new_one(perun, kind, stack):
    others = [error(i, "UninitValue", f"main;old{i}") for i in range(1, 200)]
    paths, rows = changes(perun, [error(0, "InvalidRead", "main;f;memcpy"), *others],
                          [error(0, kind, stack), *others])
    assert rows[:2] == [("new", kind, stack), ("fixed", "InvalidRead", "main;f;memcpy")]
    text = perun("diff", *paths).stdout
    assert "Errors: 1 new, 1 fixed, 199 same" in text and stack in text
    assert f"new {kind}" in perun("check", *paths, status=1).stdout
    assert perun.json("check", *paths, status=1)["checks"][0]["error_kind"] == kind
    perun("check", "--ignore-function", "memcpy", *paths)


def test_clean_runs(perun):
    (clean, faulty), rows = changes(perun, [], [error(0, "InvalidFree", "main;free")])
    assert rows == [("new", "InvalidFree", "main;free")]
    perun("check", clean, faulty, status=1)
    perun("check", faulty, clean)
    perun("check", clean, clean)
