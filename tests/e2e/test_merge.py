"""Profiles of different collectors as one tree."""

import itertools
import re

import pytest

from support.collector import EXACT, SAMPLED, collect
from support.reports import totals
from support.samples import joined, random_stacks
from support.store import listed

TIME, INSTRUCTIONS = ("time", "ns", SAMPLED), ("instructions", "count", EXACT)
CALLS, BYTES = ("calls", "count", EXACT), ("alloc_bytes", "bytes", EXACT)
COUNTED = {"(below main);main": 1, "(below main);main;walk": 10, "(below main);main;walk;leaf": 100,
           "(below main);main;load;tail;parse": 1000, "(below main);main;other;leaf": 5}


def placed(perun, sampled):
    collect(perun.store, "counted", "counter", {INSTRUCTIONS: COUNTED})
    collect(perun.store, "sampled", "sampler", {TIME: sampled})
    perun("merge", "--name", "all", "sampled", "counted")
    assert perun.folded("--metric", "instructions", "all") == COUNTED
    return {stack.removeprefix("(below main);"): cost
            for stack, cost in perun.folded("--metric", "time", "all").items()}


@pytest.mark.parametrize("stack, place", [
    ("_start;libc;main;walk", "main;walk"),
    ("main;walk;walk;walk;leaf", "main;walk;leaf"),
    ("main;walk;inlined;leaf", "main;walk;leaf"),
    ("main;load;parse", "main;load;tail;parse"),
    ("[truncated];walk;leaf", "main;walk;leaf"),
    ("[truncated];parse", "main;load;tail;parse"),
    ("main;walk;leaf.isra.0", "main;walk;leaf"),
    ("main;walk;page_fault;clear_page", "main;walk;page_fault;clear_page"),
    ("[truncated];leaf", "[truncated];leaf"),
    ("kthread;flush", "kthread;flush"),
])
def test_where_a_stack_lands(perun, stack, place):
    assert placed(perun, {stack: 7}) == {place: 7}


def test_what_has_no_place_is_said(perun):
    placed(perun, {"main": 3, "kthread": 1})
    assert "25% of time is in stacks that counter does not have" in perun("report", "all").stderr


@pytest.mark.parametrize("seed", range(4))
def test_costs_are_conserved_in_any_order(perun, seed):
    parts = {kind: joined(random_stacks(f"{seed}{kind}", 40)) for kind in (TIME, CALLS, BYTES)}
    for kind, stacks in parts.items():
        collect(perun.store, kind[0], kind[0], {kind: stacks})
    trees = []
    for order in itertools.permutations(kind[0] for kind in parts):
        perun("merge", "--name", "all", *order)
        assert list(totals(perun.json("report", "all")).items()) == [
            (name, sum(next(stacks for kind, stacks in parts.items() if kind[0] == name).values()))
            for name in order]
        trees.append([perun.folded("--metric", kind[0], "all") for kind in parts])
    assert all(tree == trees[0] for tree in trees)


def test_columns_side_by_side_and_per_call(perun):
    for name, factor in ("old", 1), ("new", 3):
        collect(perun.store, name, "sampler", {TIME: {"main;f": 4000, "main;f;g": 2000}})
        collect(perun.store, name, "counter", {CALLS: {"main": 1, "main;f": 10, "main;f;g": 4},
                                               BYTES: {"main;f;g": 1000 * factor}})
    f = perun.json("report", "old")["functions"][0]
    assert f["per_call"] == {"time": 600, "alloc_bytes": 100}
    assert re.search(r"calls +alloc_bytes +time/call +alloc_bytes/call +Function\n"
                     r".* 10 +0 +600 ns +100 B +f\n", perun("report", "old").stdout)
    assert re.search(r"Function\n.* \+1\.95 KiB .* g\n", perun("diff", "old", "new").stdout)


def test_members_are_kept_and_files_can_be_members(perun):
    collect(perun.store, "counted", "counter", {CALLS: {"main": 2}})
    perun("merge", "--name", "all", "counted", perun.write("stacks", "main 5\n"), "counted")
    assert listed(perun) == {"counted": [1], "all": [2, 3]}
    assert totals(perun.json("report", "all")) == {"calls": 2, "weight": 5}


def test_refusals(perun):
    collect(perun.store, "one", "x", {("size", "bytes", EXACT): {"f": 1}})
    collect(perun.store, "two", "x", {("size", "count", EXACT): {"f": 1}})
    assert "--name" in perun.refuses("merge", "one", "two")
    assert "'nothing'" in perun.refuses("merge", "--name", "all", "one", "nothing")
    assert "cannot be added" in perun.refuses("merge", "--name", "all", "one", "two")
