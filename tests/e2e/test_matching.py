"""What a diff pairs although it is not the same, and what it must keep apart."""

import random
from collections import Counter

import pytest
from pytest import approx

from support.reports import renames
from support.samples import Sample, folded_text, random_stacks, script_text
from support.store import text_of


def diff(perun, base, target, *options):
    return perun.json("diff", "--stacks", *options, perun.write("a", text_of(base)),
                      perun.write("b", text_of(target)))


def kinds(result):
    return dict(+Counter(result["stacks"]))


def reasons(result):
    return {reason for trace in result["traces"] for reason in trace.get("reasons", [])}


@pytest.mark.parametrize("old, new", [
    ("f", "f.isra.0"), ("f.constprop.0.isra.0", "f.constprop.3"), ("f.part.1", "f.cold"),
    ("f.llvm.123456789", "f.llvm.987"), ("f [clone .part.0]", "f"), ("f.lto_priv.0", "f"),
    ("kmalloc", "kmalloc_noprof"),
    ("a::f::h0123456789abcdef", "a::f::hfedcba9876543210"),
    ("app[0123456789abcdef]::f", "app[aaaabbbbccccdddd]::f"),
    ("g::{lambda(int)#1}::operator()", "g::{lambda(int)#2}::operator()"),
    ("g::$_0::operator()", "g::$_12::operator()"), ("g::{closure#0}", "g::{closure#1}"),
    ("run<(lambda at /old/a.cc:3:5)>", "run<(lambda at /new/src/a.cc:9:5)>"),
    ("JS:*f /build/1/a.js:1:2", "JS:^f /build/2/a.js:7:2"),
])
def test_names_that_differ_by_their_build(perun, old, new):
    base, target = {f"main;{old}": 1000}, {f"main;{new}": 2000}
    result = diff(perun, base, target)
    assert (kinds(result), reasons(result)) == ({"modified": 1}, {"build-name"})
    first = result["functions"][0]
    assert (first["name"], first["was"], first["base"], first["verdict"]) == (new, old, 1000,
                                                                              "worse")
    assert kinds(diff(perun, base, target, "--exact")) == {"new": 1, "missing": 1}


@pytest.mark.parametrize("old, new", [("sha1", "sha256"), ("f.partial", "f"), ("f<1>", "f<2>"),
                                      ("old_feature", "new_feature")])
def test_other_names_stay_apart(perun, old, new):
    base, target = ({f"main;{name}": 500, f"main;{name};malloc": 300, f"main;{name};memcpy": 200}
                    for name in (old, new))
    result = diff(perun, base, target)
    assert kinds(result) == {"new": 3, "missing": 3} and not result["matches"]


def test_a_part_that_was_split_off_joins_its_function(perun):
    result = diff(perun, {"main;f": 900},
                  {"main;f": 100, "main;f;f.part.0": 700, "main;f.cold": 100})
    assert {row["name"]: row["verdict"]
            for row in result["functions"]} == {"main": "same", "f": "same"}
    assert kinds(result) == {"modified": 1}


def test_a_lambda_that_was_added_is_new(perun):
    base = {"g::{lambda()#1}": 100}
    assert kinds(diff(perun, base, {**base, "g::{lambda()#2}": 100})) == {"same": 1, "new": 1}


def test_library_versions(perun):
    base, target = (script_text([Sample((("main", "app"), ("f", f"libz.so.{version}"),
                                         ("[unknown]", f"libz.so.{version}")))])
                    for version in ("1.2.13", "1.3"))
    result = perun.json("diff", "--stacks", perun.write("a", base), perun.write("b", target))
    assert (kinds(result), reasons(result)) == ({"modified": 1}, {"library-version"})


def test_renames_by_callers_and_callees(perun):
    def program(outer, inner, leaf):
        return {f"main;{outer}": 100, f"main;{outer};{inner}": 200,
                f"main;{outer};{inner};lex": 500,
                **{f"main;{caller};{leaf}": 100 for caller in "xyz"}}

    result = diff(perun, program("load", "parse_row", "hash"), program("fetch", "record", "digest"))
    assert renames(result) == {"load": "fetch", "parse_row": "record", "hash": "digest"}
    assert kinds(result) == {"modified": 6}
    grown = text_of(program("fetch", "record", "digest")) + "main;fetch;record 9\n"
    assert "record (was parse_row)" in perun("diff", "--top-down", "--min-percent", "0", "a",
                                             perun.write("c", grown)).stdout


def test_two_equally_good_candidates_stay_apart(perun):
    base = {f"main;old;{callee}": 100 for callee in "abcd"}
    target = {f"main;{name};{callee}": 50 for name in ("one", "two") for callee in "abcd"}
    assert not diff(perun, base, target)["matches"]


@pytest.mark.parametrize("base, target, reason", [
    ({"main;f;g": 100}, {"main;f;w1;w2;g": 400}, "wrapper"),
    ({"main;f;g": 100, "main;w": 9}, {"main;f;w;g": 100, "main;w": 9}, "wrapper"),
    ({"main;r;r;g": 100}, {"main;r;r;r;r;g": 100}, "recursion"),
    ({"main;a;b;a;g": 100}, {"main;a;b;a;b;a;b;a;g": 100}, "recursion"),
    ({"_start;libc;main;f": 100}, {"main;f": 100}, "cut-root"),
    ({"main;a;f;g": 100, "main;a": 9}, {"[truncated];f;g": 100, "main;a": 10}, "cut-root"),
    ({"main;g": 100, "main;g;f": 900}, {"main;g": 1000}, "inlining"),
])
def test_stacks_that_differ_in_their_frames(perun, base, target, reason):
    for sides in (base, target), (target, base):
        result = diff(perun, *sides)
        trace, = (trace for trace in result["traces"] if trace["kind"] != "changed")
        assert (trace["kind"], trace["reasons"]) == ("modified", [reason])
        assert trace["target"] - trace["base"] == approx(
            sum(sides[1].values()) - sum(sides[0].values()), abs=1)


def test_an_inlined_function_is_no_regression_of_its_caller(perun):
    result = diff(perun, {"main;g": 100, "main;g;f": 900}, {"main;g": 1000})
    assert {row["verdict"] for row in result["functions"]} == {"same"}
    assert "f counts as part of g" in perun("diff", "a", "b").stdout


def test_a_new_call_is_not_a_wrapper(perun):
    base = {"main;write": 100, "main;f": 50}
    result = diff(perun, base, {**base, "main;log;write": 100, "main;f;write": 70})
    assert kinds(result) == {"same": 2, "new": 2}


def test_trees_show_a_wrapped_stack_once(perun):
    diff(perun, {"main;f": 100}, {"main;w;f": 300})
    rows = perun.json("diff", "--top-down", "a", "b")["tree"]
    assert [(row["name"], row["base_total"], row["target_total"]) for row in rows] == [
        (name, 100, 300) for name in ("main", "w", "f")]


def test_folding_recursion_and_hiding_templates(perun):
    text = text_of({"a;b;a;b;c": 1, "a;b;c": 2, "a;a": 4, "v<int>::operator<<;s<a<b> >::f": 8,
                    "v<char>::operator<<;s<x>::f": 16, "<T as U>::f;operator<": 32})
    assert perun.folded("--fold-recursion", "--hide-templates", "-", input=text) == {
        "a;b;c": 3, "a": 4, "v<>::operator<<;s<>::f": 24, "<T as U>::f;operator<": 32}


def mutated(stacks, seed):
    """With renames, wrappers, recursion, cut roots and other costs."""
    generator = random.Random(seed)
    changes = [lambda s: s, lambda s: s, lambda s: s[:1] + s, lambda s: ("[truncated]", *s[-2:]),
               lambda s: (s[0], "wrapper", *s[1:]), lambda s: (*s[:-1], f"{s[-1]}.isra.0")]
    result = Counter()
    for stack, cost in stacks.items():
        result[generator.choice(changes)(stack)] += cost * generator.randint(90, 150)
    return result


@pytest.mark.parametrize("seed", range(8))
def test_properties(perun, seed):
    base = {stack: 100 * cost for stack, cost in random_stacks(seed, 60).items()}
    target = mutated(base, seed)
    a, b = perun.write("a", folded_text(base)), perun.write("b", folded_text(target))
    itself = perun.json("diff", "--stacks", b, b)
    assert kinds(itself) == {"same": len(target)} and not itself["matches"]
    assert {row["verdict"] for row in itself["functions"]} == {"same"}

    forth, back = (perun.json("diff", "--stacks", *pair) for pair in ((a, b), (b, a)))
    assert forth["stacks"]["modified"] > 0
    change = sum(target.values()) - sum(base.values())
    for rows in "traces", "functions":
        assert sum(row["target"] - row["base"] for row in forth[rows]) == change
        assert sorted((row["base"], row["target"]) for row in forth[rows]) == sorted(
            (row["target"], row["base"]) for row in back[rows])
    assert (forth["stacks"]["new"], forth["stacks"]["modified"]) == (
        back["stacks"]["missing"], back["stacks"]["modified"])


def test_deep_recursion_on_both_sides(plain_perun):
    base, target = ({";".join(["r"] * depth + [f"leaf{i}"]): 10 for i in range(3)}
                    for depth in (90000, 99000))
    assert kinds(diff(plain_perun, base, target, "--limit", "1")) == {"modified": 3}
