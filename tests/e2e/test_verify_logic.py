"""The verdicts of random formulas, against Spot and against the definitions."""

import random

import pytest

from support import logic
from support.perun import BUILD
from support.workloads import output_of

LTLFILT = BUILD / "spot/bin/ltlfilt"


def findings(perun, profile, texts):
    perun.write("random.properties", "\n".join(texts))
    return perun.json("verify", "--properties", "random.properties", profile,
                      status=None)["properties"]


def on_trace(perun, trace, formulas):
    perun.write("trace.json", logic.as_chrome(trace))
    return findings(perun, "trace.json", map(logic.text_of, formulas))


def temporal_formulas(rng, count, operators, timed):
    """Half of them are invariants, as most real ones are."""
    formulas = [logic.random_application(rng, operators, operators, 4, timed) for _ in range(count)]
    return [("always", logic.ENDLESS, logic.random_formula(rng, operators, 3, timed))
            if i % 2 else formula for i, formula in enumerate(formulas)]


def test_untimed_formulas_agree_with_spot(plain_perun):
    if not LTLFILT.exists():
        pytest.skip("Spot comes from conda-forge; install micromamba")
    rng = random.Random(1)
    formulas = temporal_formulas(rng, 120, logic.FUTURE, False)
    infinite = output_of(LTLFILT, "--from-ltlf", input="\n".join(
        logic.spot_text(formula, hopeful) for formula in formulas for hopeful in (False, True)))
    seen = set()
    for length in (1, 2, 3, 4, 6, 9):
        trace = logic.random_trace(rng, length)
        word = "".join("alive" + "".join(f"&{'!' * (atom not in atoms)}{atom}"
                                         for atom in logic.ATOMS) + ";" for _, atoms in trace)
        accepted = set(map(int, output_of(LTLFILT, f"--accept-word={word}cycle{{!alive&!a&!b&!c}}",
                                          "--format=%L", input=infinite).split()))
        for i, found in enumerate(on_trace(plain_perun, trace, formulas)):
            expected = logic.verdict_of(2 * i + 1 in accepted, 2 * i + 2 in accepted)
            assert found["verdict"] == expected, (found["property"], trace)
            seen.add(expected)
    assert len(seen) == 3


@pytest.mark.parametrize("timed", [False, True])
def test_past_and_timed_formulas_agree_with_their_definitions(perun, timed):
    rng = random.Random(timed)
    for length in (1, 2, 3, 5, 8, 13, 21, 40):
        formulas = temporal_formulas(rng, 200, {**logic.FUTURE, **logic.PAST}, timed)
        trace = logic.random_trace(rng, length)
        for formula, found in zip(formulas, on_trace(perun, trace, formulas), strict=True):
            expected = logic.verdict_of(*(logic.values(formula, trace, hopeful)[0]
                                          for hopeful in (False, True)))
            assert found["verdict"] == expected, (found["property"], trace)
            assert (found["witness"] is None) == (expected == "holds")


def test_each_violation_of_a_bounded_formula_is_counted(perun):
    rng = random.Random(3)
    trace = logic.random_trace(rng, 70)
    bodies = [(operator, (low, low + width), *(logic.random_formula(rng, logic.PAST, 2, True)
                                               for _ in range(2)))
              for operator in ("until", "since") for low in (0, 3, 20) for width in (0, 2, 9, 40)]
    formulas = [("always", logic.ENDLESS, ("->", logic.ENDLESS, ("a",), body)) for body in bodies]
    for formula, found in zip(formulas, on_trace(perun, trace, formulas), strict=True):
        failing = [time for (time, _), value in zip(trace, logic.values(formula[2], trace, True))
                   if not value]
        assert found["violations"] == len(failing), found["property"]
        assert not failing or [event["time"] for event in found["witness"]["events"]
                               if event["culprit"]] == [1000 * failing[0]]


def test_more_operators_than_the_automaton_takes(perun):
    rng = random.Random(4)
    formulas = []
    for _ in range(40):
        formula = ("a",)
        for _ in range(14):
            formula = (rng.choice(["until", "unless", "or"]), logic.ENDLESS,
                       logic.random_formula(rng, logic.FUTURE, 1), ("next", logic.ENDLESS, formula))
        formulas += [formula] * (logic.text_of(formula).count("unless") < 4)
    trace = logic.random_trace(rng, 25)
    assert [found["verdict"] for found in on_trace(perun, trace, formulas)] == [
        logic.verdict_of(*(logic.values(formula, trace, hopeful)[0] for hopeful in (False, True)))
        for formula in formulas]


def test_tree_formulas_agree_with_their_definitions(perun):
    rng = random.Random(5)
    for size in (1, 2, 4, 7):
        stacks = {tuple(rng.choices(logic.ATOMS, k=rng.randint(1, 4))) for _ in range(size)}
        perun.write("tree.folded", "".join(";".join(stack) + " 1\n" for stack in sorted(stacks)))
        formulas = [logic.random_application(rng, logic.TREE, logic.TREE, 3) for _ in range(150)]
        texts = [logic.text_of(formula, 'fn("{}")') for formula in formulas]
        for formula, found in zip(formulas, findings(perun, "tree.folded", texts), strict=True):
            assert (found["verdict"] == "holds") == logic.holds_in_tree(formula, stacks), (
                found["property"], stacks)
