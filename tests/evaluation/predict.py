"""
How well "perun predict" tells regressions from harmless changes that it was not trained on.

It leaves the weights for all programs in $EVALUATION_DIR/risk.weights. Those are the shipped ones.
"""

import json
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import corpus
from edits import CHEAP_KINDS, COSTLY_KINDS, MAKERS

TARGET = 0.85
WORKSHOP = corpus.DIRECTORY / "predict"
SHIPPED = corpus.ROOT / "store/learn/risk.weights"


def command(*words):
    return subprocess.run(list(map(str, words)), cwd=WORKSHOP, check=True, stdout=subprocess.PIPE,
                          text=True, env=corpus.ENVIRONMENT).stdout


def pool_programs():
    """One repository and one store with all programs, so that one training can see several."""
    shutil.rmtree(WORKSHOP, ignore_errors=True)
    WORKSHOP.mkdir()
    command("git", "init", "-q")
    for program in corpus.PROGRAMS:
        command("git", "fetch", "-q", "--no-tags", corpus.repository(program),
                f"refs/tags/*:refs/tags/{program}/*")
    command(corpus.PERUN, "import", *map(corpus.store, corpus.PROGRAMS))


def train(name, changes):
    model = WORKSHOP / f"{name}.weights"
    command(corpus.PERUN, "predict", "--train", "--profile", "exact", "--model", model,
            *(change.commit for change in changes))
    return model


def predict(change, model, profile="exact"):
    answer = corpus.perun(change.program, "predict", "--json", "--model", model, "--profile",
                          profile, f"base..{change.commit}")
    return json.loads(answer)["benchmarks"][0]


def leave_out(changes, group_of, profiles):
    """{profile: {change: answer}}, each from a model that saw nothing of the change's group."""
    def fold(group):
        model = train(group, [change for change in changes if group_of(change) != group])
        return [(profile, change, predict(change, model, profile)) for profile in profiles
                for change in changes if group_of(change) == group]
    answers = {profile: {} for profile in profiles}
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(fold, sorted(set(map(group_of, changes)))):
            for profile, change, answer in found:
                answers[profile][change] = answer
    return answers


def share_of_wins(slower, harmless):
    wins = sum((a > b) + (a == b) / 2 for a in slower for b in harmless)
    return wins / (len(slower) * len(harmless))


def roc_auc(answers, score):
    """The chance that a regression scores above a harmless change."""
    return share_of_wins(*([score(answer) for change, answer in answers.items()
                            if change.regression == wanted] for wanted in (True, False)))


def show(title, answers):
    scores = [lambda answer: answer["risk"], *(
        lambda answer, feature=feature: answer["features"][feature]
        for feature in ("function_self", "function_total", "edited_lines"))]
    print(f"  {title:44}", *(f"{roc_auc(answers, score):7.3f}" for score in scores))


def interval(answers):
    """Where the model's ROC-AUC lies in 95% of resamplings of the changes."""
    chance = random.Random(0)
    groups = [[answer["risk"] for change, answer in answers.items() if change.regression == wanted]
              for wanted in (True, False)]
    scores = sorted(share_of_wins(*(chance.choices(group, k=len(group)) for group in groups))
                    for _ in range(1000))
    return scores[25], scores[-26]


def only(answers, wanted):
    return {change: answer for change, answer in answers.items() if wanted(change)}


def run():
    changes = corpus.changes()
    pool_programs()
    by_program = leave_out(changes, lambda change: change.program, ("exact", "sampled"))
    exact = by_program["exact"]
    print(f"  {f'ROC-AUC (target {TARGET}), and by cost alone':44}",
          *(f"{title:>7}" for title in ("model", "self", "total", "lines")))
    show("its program left out of training", exact)
    print("    95% interval of the model: {:.3f} to {:.3f}".format(*interval(exact)))
    for program in corpus.PROGRAMS:
        show(f"  {program}", only(exact, lambda change: change.program == program))
    show("  only edits that look costly", only(exact, lambda change: change.kind in COSTLY_KINDS))
    show("  only regressions not from templates",
         only(exact, lambda change: change.kind not in MAKERS or not change.regression))
    show("  from a perf profile", by_program["sampled"])
    show("its kind left out of training",
         leave_out(changes, lambda change: change.kind, ("exact",))["exact"])

    print("  With its program left out, told to run the benchmark:")
    for kind in (*COSTLY_KINDS, *CHEAP_KINDS, "all"):
        slower, harmless = ([answer["run"] for change, answer in exact.items()
                             if kind in (change.kind, "all") and change.regression == wanted]
                            for wanted in (True, False))
        print(f"    {kind:16} {sum(slower):3} of {len(slower):3} regressions,"
              f" {sum(harmless):3} of {len(harmless):3} harmless")

    weights = shutil.copy(train("all", changes), corpus.DIRECTORY / SHIPPED.name)
    same = weights.read_text() == SHIPPED.read_text()
    print(f"  {weights} {'is the same as' if same else 'differs from'} {SHIPPED}")
