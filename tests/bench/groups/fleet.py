"""Pushes and diffs on two real shards, beside one SQLite store. These are wall times."""

import json
import os
import sys
import time
from pathlib import Path

from context import HERE
from measure import Cost, Failure, cost, interleave, output, progress
from table import Row, megabytes, seconds, verdict

sys.path.append(str(HERE.parent))
STACKS = 20_000


def waited(command, stdout=os.devnull):
    start = time.perf_counter()
    memory = cost(command, stdout).memory
    return Cost(time.perf_counter() - start, memory)


def start_anew(context, cluster):
    cluster.empty()
    output([context.perun, "fleet", "init", "--cluster", "local"])


def push_large(context, cluster):
    store = context.store_of("large.db", dict(zip("ab", context.folded_pair())))

    def push(name):
        if name == "a":
            start_anew(context, cluster)
        return waited([context.perun, "fleet", "push", "--store", store, name])
    for work, spent in zip((f"push {int(1e6 * context.scale):,} stacks", "as many, mostly known"),
                           interleave(context.repeat, lambda: push("a"), lambda: push("b"))):
        yield Row(work, f"{seconds(spent.cpu)}, {megabytes(spent.memory)}", target="< 5 s",
                  result=verdict(spent.cpu < 5))


def many_runs(context, runs):
    store = context.cache / f"runs-{runs}.db"
    if not store.exists():
        progress(f"making {2 * runs} runs")
        partial = store.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        for name, slowdown in (("old", 0), ("new", 20)):
            output([Path(context.perun).parent / "many-runs", partial, name, str(runs),
                    str(slowdown)])
        partial.rename(store)
    return store


def stored_bytes(cluster):
    sizes = {}
    for shard in (1, 2):
        for line in cluster.sql("SELECT table, sum(bytes_on_disk) FROM system.parts WHERE active "
                                "AND database = 'perun' GROUP BY table", shard).split("\n"):
            table, size = line.split("\t")
            sizes[table] = sizes.get(table, 0) + int(size)
    return sizes


def diff_many(context, cluster, runs, has_target):
    store = many_runs(context, runs)
    start_anew(context, cluster)
    progress(f"pushing {2 * runs} runs")
    pushed = waited([context.perun, "fleet", "push", "--store", store])
    yield Row(f"push {2 * runs:,} runs of {STACKS:,} stacks", seconds(pushed.cpu))
    # A fleet's runs come over days, so its merges are not left over for a query to share with.
    while any(cluster.sql("SELECT count() FROM system.merges", shard) != "0" for shard in (1, 2)):
        time.sleep(1)
    answers = [context.scratch / name for name in ("fleet.json", "local.json")]
    ours, local = interleave(context.repeat if has_target else 1, *(
        lambda words=words, path=path: waited(
            [context.perun, *words, "--store", store, "--json", "old", "new"], path)
        for words, path in zip((["fleet", "diff"], ["diff"]), answers)))
    found, expected = (json.loads(path.read_text())["functions"] for path in answers)
    if found != expected or (found[0]["name"], found[0]["verdict"]) != ("planted", "worse"):
        raise Failure("wrong answer: the fleet's diff is not the store's, or lacks the regression")
    row = Row(f"diff {runs:,} runs against {runs:,}",
              f"{seconds(ours.cpu)}, {megabytes(ours.memory)}",
              f"SQLite {seconds(local.cpu)}, {megabytes(local.memory)}",
              f"{local.cpu / ours.cpu:.1f}x")
    yield row._replace(target="< 5 s", result=verdict(ours.cpu < 5)) if has_target else row
    for table, size in sorted(stored_bytes(cluster).items()):
        if table in ("cost_local", "function_cost_local", "archive_local", "run_local"):
            yield Row(f"  bytes for each run in {table}", f"{size // (2 * runs):,}")


def run(context):
    from support.fleet import Cluster
    runs = max(int(500 * context.scale), 3)
    with Cluster(context.scratch / "shards") as cluster:
        os.environ["PERUN_FLEET_URL"] = cluster.urls
        yield from push_large(context, cluster)
        yield from diff_many(context, cluster, runs, True)
        yield from diff_many(context, cluster, 10 * runs, False)
