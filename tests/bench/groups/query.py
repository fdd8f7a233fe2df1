"""Queries on the stored profile of a million stacks."""

import json
import statistics

import peers
from measure import Failure, cost, interleave, output, wall_time
from table import less_than_peer, seconds, skipped, under

TOP = "functions | sort self.weight desc | take 10 | select name, self.weight"
GROUPED = 'stacks | where under("*parse*") | group by leaf | sum weight'
SQL = """SELECT leaf, sum(value) AS weight FROM stacks('under("*parse*")')
         GROUP BY leaf ORDER BY weight DESC"""


def expected(folded):
    """The self weights of all stacks, and of those through a parser."""
    everywhere, parsing = {}, {}
    with open(folded) as lines:
        for line in lines:
            stack, weight = line.rsplit(" ", 1)
            leaf = stack[stack.rfind(";") + 1:]
            for sums in (everywhere, parsing) if "parse" in stack else (everywhere,):
                sums[leaf] = sums.get(leaf, 0) + int(weight)
    return everywhere, parsing


def answer(command):
    return dict(row.values() for row in json.loads(output([*command, "--json"]))["rows"])


def run(context):
    folded = context.folded_pair()[0]
    store = context.store_of("store.db", {"a": folded})
    top, grouped = ([context.perun, "query", "--store", store, "a", text]
                    for text in (TOP, GROUPED))
    sql = [context.perun, "sql", "--store", store, SQL]
    everywhere, parsing = expected(folded)
    if (list(answer(top).values()) != sorted(everywhere.values(), reverse=True)[:10]
            or answer(grouped) != parsing or answer(sql) != parsing):
        raise Failure("a query gives a wrong answer")

    yield under("top functions, wall, median of 21", seconds,
                statistics.median(wall_time(top) for _ in range(21)), 0.05)
    jobs = [lambda: cost(grouped), lambda: cost(sql)]
    tool = peers.pprof()
    if tool:
        pprof = context.scratch / "a.pb.gz"
        output([context.perun, "export", "--store", store, "--format", "pprof", "-o", pprof, "a"])
        jobs.append(lambda: cost([*tool, "-top", "-focus", "parse",
                                  "-symbolize=none", pprof]))
    ours, in_sql, *peer = interleave(context.repeat, *jobs)
    work = "a stack predicate with grouping, CPU"
    yield under(work, seconds, ours.cpu, 0.5)
    yield (less_than_peer(work, seconds, ours.cpu, "pprof -top -focus", peer[0].cpu, 10) if peer
           else skipped(work, "go is not installed"))
    yield less_than_peer(work, seconds, ours.cpu, "perun sql", in_sql.cpu)
