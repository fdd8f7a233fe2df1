"""Random formulas, and evaluators that follow the definitions with no thought of speed.

A formula is an atom (NAME,), or (OPERATOR, BOUNDS, OPERAND...) with bounds in microseconds.
"""

import json
from math import inf

ATOMS = "abc"
LOGIC = {"not": 1, "and": 2, "or": 2, "->": 2, "<->": 2}
FUTURE = {"always": 1, "eventually": 1, "next": 1, "until": 2, "unless": 2}
PAST = {"historically": 1, "once": 1, "previously": 1, "since": 2}
TREE = {"AG": 1, "AF": 1, "AX": 1, "EG": 1, "EF": 1, "EX": 1, "AU": 2, "EU": 2}
ENDLESS = (0, inf)


def random_formula(rng, operators, depth, timed=False):
    if not depth or rng.random() < 0.15:
        return (rng.choice(ATOMS),)
    return random_application(rng, {**LOGIC, **operators}, operators, depth, timed)


def random_application(rng, choices, operators, depth, timed=False):
    operator = rng.choice(list(choices))
    bounds = ENDLESS
    if timed and operator not in LOGIC and rng.random() < 0.7:
        low = rng.choice([0, 0, 1, 2, 4])
        bounds = (low, rng.choice([low, low + 1, low + 3, low + 8, inf]))
    return (operator, bounds,
            *(random_formula(rng, operators, depth - 1, timed) for _ in range(choices[operator])))


def text_of(formula, atom="field.{} == 1"):
    if len(formula) == 1:
        return atom.format(formula[0])
    operator, (low, high), *operands = formula
    texts = [f"({text_of(operand, atom)})" for operand in operands]
    if operator in ("AU", "EU"):
        return f"{operator[0]}[{texts[0]} U {texts[1]}]"
    if (low, high) != ENDLESS:
        operator += f"[{low}us,{'inf' if high == inf else f'{high}us'}]"
    return " ".join([*texts[:-1], operator, texts[-1]])


def spot_text(formula, hopeful, positive=True):
    """For Spot's finite traces. If `hopeful`, what is awaited at the end is taken to come."""
    if len(formula) == 1:
        return formula[0]
    operator, bounds, *operands = formula
    if operator == "<->":
        return spot_text(("and", bounds, ("->", bounds, *operands),
                          ("->", bounds, *reversed(operands))), hopeful, positive)
    first = spot_text(operands[0], hopeful, positive != (operator in ("not", "->")))
    last = spot_text(operands[-1], hopeful, positive)
    plain = {"not": "!({0})", "and": "({0}) & ({1})", "or": "({0}) | ({1})", "->": "({0}) -> ({1})",
             "always": "G({0})", "eventually": "F({0})", "next": "X[!]({0})",
             "until": "({0}) U ({1})", "unless": "({0}) W ({1})"}
    weakened = ({"eventually": "1", "next": "X({0})", "until": plain["unless"]} if positive
                else {"always": "0", "unless": plain["until"]})
    return {**plain, **(weakened if hopeful else {})}[operator].format(first, last)


def random_trace(rng, length):
    """[(time, the atoms that hold)], from time 0."""
    odds = {atom: rng.choice([0.15, 0.5, 0.85]) for atom in ATOMS}
    time, trace = 0, []
    for _ in range(length):
        trace.append((time, {atom for atom in ATOMS if rng.random() < odds[atom]}))
        time += rng.choice([0, 1, 1, 2, 3])
    return trace


def chrome_trace(events):
    """Each is (microseconds, phase, name, tid, arguments)."""
    return json.dumps([{"ts": time, "ph": phase, "name": name, "pid": 1, "tid": tid, "args": fields}
                       for time, phase, name, tid, fields in events])


def as_chrome(trace):
    return chrome_trace((time, "i", "step", 1, {atom: int(atom in atoms) for atom in ATOMS})
                        for time, atoms in trace)


def values(formula, trace, hopeful, positive=True):
    """The formula's value at each event."""
    if len(formula) == 1:
        return [formula[0] in atoms for _, atoms in trace]
    operator, bounds, p, q = (*formula, None)[:4]

    def negated(operand):
        return "not", ENDLESS, operand

    meanings = {
        "->": ("or", bounds, negated(p), q),
        "<->": ("and", bounds, ("->", bounds, p, q), ("->", bounds, q, p)),
        "always": negated(("eventually", bounds, negated(p))),
        "historically": negated(("once", bounds, negated(p))),
        "unless": negated(("until", bounds, negated(q), ("and", bounds, negated(p), negated(q)))),
    }
    if operator in meanings:
        return values(meanings[operator], trace, hopeful, positive)
    if operator == "not":
        return [not value for value in values(p, trace, hopeful, not positive)]
    left = values(p, trace, hopeful, positive) if q else [True] * len(trace)
    right = values(q or p, trace, hopeful, positive)
    times, last = [time for time, _ in trace], len(trace) - 1

    def within(i, j):
        return bounds[0] <= abs(times[j] - times[i]) <= bounds[1]

    def at(i):
        hopes = hopeful and positive and times[last] - times[i] <= bounds[1]
        if operator in ("and", "or"):
            return left[i] and right[i] if operator == "and" else left[i] or right[i]
        if operator == "next":
            return hopes if i == last else within(i, i + 1) and right[i + 1]
        if operator == "previously":
            return i > 0 and within(i, i - 1) and right[i - 1]
        if operator in ("once", "since"):
            return any(within(i, j) and right[j] and all(left[j + 1:i + 1]) for j in range(i + 1))
        return (any(within(i, j) and right[j] and all(left[i:j]) for j in range(i, last + 1))
                or hopes and all(left[i:]))

    return [at(i) for i in range(len(trace))]


def verdict_of(holds, may_hold):
    return "holds" if holds else "inconclusive" if may_hold else "violated"


def holds_in_tree(formula, stacks, stack=()):
    """At the context `stack`. A path goes from there to a leaf, and has no root."""
    if len(formula) == 1:
        return stack[-1:] == formula
    operator, _, *operands = formula

    def holds(context, index=-1):
        return holds_in_tree(operands[index], stacks, context)

    if operator in LOGIC:
        p, q = holds(stack, 0), holds(stack)
        return {"not": not p, "and": p and q, "or": p or q, "->": not p or q,
                "<->": p == q}[operator]
    quantifier = all if operator[0] == "A" else any
    leaves = [leaf for leaf in stacks if leaf[:len(stack)] == stack
              and not any(other[:len(leaf)] == leaf != other for other in stacks)]
    if operator[1] == "X":
        return quantifier(holds(leaf[:len(stack) + 1]) for leaf in leaves if leaf != stack)
    paths = [[leaf[:depth] for depth in range(max(len(stack), 1), len(leaf) + 1)]
             for leaf in leaves]
    if operator[1] == "U":
        return quantifier(any(holds(context) and all(holds(above, 0) for above in path[:i])
                              for i, context in enumerate(path)) for path in paths)
    return quantifier((all if operator[1] == "G" else any)(map(holds, path)) for path in paths)
