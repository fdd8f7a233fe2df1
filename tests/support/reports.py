"""Picks facts out of `perun report --json` and `diff --json`."""

from collections import Counter


def self_costs(report, metric="samples"):
    """{(object, function): cost}, without the functions that have none."""
    costs = Counter()
    for function in report["functions"]:
        costs[function["object"] or "[unknown]", function["name"]] += function["self"][metric]
    return +costs


def names_in(report, object_name):
    return {function["name"] for function in report["functions"]
            if function["object"] == object_name}


def totals(report):
    return {metric["name"]: metric["total"] for metric in report["metrics"]}


def losses(report):
    return {loss["kind"]: loss["count"] for run in report["runs"] for loss in run["losses"]}


def renames(result):
    return {row["was"]: row["name"] for row in result["functions"] if row["was"]}
