"""Where 'perun explain' ranks the edited function, beside the largest growth of self cost."""

import json
from collections import Counter

import corpus

COLLECTORS = {"exact": "Valgrind", "sampled": "perf"}
MODES = {"with git": [], "without git": ["--no-git"], "costs only": ["--costs-only"]}
BASELINE = "baseline: self cost"
# The rules were adjusted on the failures in these, so their figures prove little.
TUNED_ON = ("enough", "records")
LARGE = 0.2


def bare(name):
    return name.split(".")[0]


def by_self_cost(change, profile):
    diff = json.loads(corpus.perun(change.program, "diff", "--json", *change.pair(profile)))
    rows = [row for row in diff["functions"] if row["metric"] == diff["metrics"][0]["name"]]
    return [bare(row["name"]) for row in sorted(rows, key=lambda row: row["base"] - row["target"])]


def by_explain(change, profile, options):
    """The causes, and the suspects that are listed after them."""
    found = json.loads(corpus.perun(change.program, "explain", "--json", *options,
                                    *change.pair(profile)))
    return [[bare(entry["function"]) for entry in found[key]] for key in ("causes", "suspects")]


def score(changes, profile):
    """By method, how often the edited function is first, in the top three, or no cause is named."""
    scores = {method: Counter() for method in (*MODES, BASELINE)}
    for change in changes:
        for method, counts in scores.items():
            causes, suspects = (by_explain(change, profile, MODES[method]) if method in MODES
                                else (by_self_cost(change, profile), []))
            names = causes + suspects
            counts.update(all=1, first=change.function in names[:1],
                          three=change.function in names[:3], none=not causes)
    return scores


def show(title, scores):
    print(f"  {title}, {scores[BASELINE]['all']} regressions")
    for method, counts in scores.items():
        first, three, none = (counts[key] / max(counts["all"], 1)
                              for key in ("first", "three", "none"))
        print(f"    {method:20} first {first:4.0%}   top three {three:4.0%}   no cause {none:4.0%}")


def run():
    for profile, collector in COLLECTORS.items():
        regressions = [change for change in corpus.changes() if change.regression]
        left_out = [change for change in regressions if change.program not in TUNED_ON]
        show(f"{collector}, programs left out", score(left_out, profile))
        if profile == "sampled":
            show(f"{collector}, programs left out, {LARGE:.0%} or more",
                 score([change for change in left_out if change.growth >= LARGE], profile))
        show(f"{collector}, programs tuned on",
             score([change for change in regressions if change not in left_out], profile))
    # Between the threshold of a verdict and that of the corpus, either answer would be right.
    harmless = [change for change in corpus.changes() if change.growth < 0.01]
    alarms = sum(any(by_explain(change, "exact", [])) for change in harmless)
    print(f"  names given for {alarms} of {len(harmless)} changes that add less than 1%")
