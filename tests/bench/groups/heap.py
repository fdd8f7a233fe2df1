"""record --with heap, its import included, against heaptrack; and stacks from their hashes."""

import json
import shutil
import sys

from context import HERE
from measure import Failure, cost, interleave, output
from table import Row, less_than_peer, seconds, under

sys.path.append(str(HERE.parent))
from support import ledger  # noqa: E402

LUA = """local function tree(depth)
  if depth == 0 then return {} end
  return {tree(depth - 1), tree(depth - 1)}
end
local kept = tree(14)
for i = 1, 160 do tree(12) end"""
SQL = """CREATE TABLE t AS SELECT value AS id, hex(value * 2654435761 % 1000003) AS key
FROM generate_series(1, 200000); CREATE INDEX i ON t (key);
SELECT count(DISTINCT upper(key) || replace(key, '3', 'x') || printf('%d', id)) FROM t;
SELECT sum(length(json_object('key', key, 'id', id))) FROM t"""
PYTHON = """import json
def tree(depth): return [tree(depth - 1), tree(depth - 1)] if depth else {"n": str(depth)}
for _ in range(40): json.loads(json.dumps(tree(12)))"""
IMPORTS = "import argparse, asyncio, decimal, email.parser, json, sqlite3, unittest"


def python(text):
    return ["env", "PYTHONMALLOC=malloc", "PYTHONHASHSEED=0", "/usr/bin/python3", "-S", "-c", text]


def recording(context, name, command, *options):
    return [context.perun, "record", "--store", context.scratch / "heap.db", "--with", "heap",
            "--name", name, *options, "--", *command]


def overhead(context, name, command, before=()):
    def theirs():
        spent = cost([*before, "heaptrack", "-o", context.scratch / "heaptrack/out", *command])
        shutil.rmtree(context.scratch / "heaptrack")
        return spent

    native, ours, exact, heaptrack = (spent.cpu for spent in interleave(
        context.repeat, lambda: cost([*before, *command]),
        lambda: cost([*before, *recording(context, name, command)]),
        lambda: cost([*before, *recording(context, "exact", command, "--exact")]), theirs))
    report = json.loads(output([context.perun, "report", "--store", context.scratch / "heap.db",
                                "--json", name]))
    count = next(row["total"] for row in report["metrics"] if row["name"] == "alloc_count")
    yield less_than_peer(f"{name}, added CPU", seconds, ours - native, "heaptrack",
                         heaptrack - native, 3)
    yield Row(f"{name}, {count / 1e6:.1f}M allocations in {seconds(native)}",
              f"{ours / native:.2f}x, exact {exact / native:.2f}x",
              f"heaptrack {heaptrack / native:.2f}x")


def reconstruction(context):
    # A first run changes the access times that Python reads, and so what it allocates.
    output(python(IMPORTS))
    files = {mode: context.scratch / f"{mode}.heap" for mode in ("hashed", "exact")}
    for mode, path in files.items():
        output(recording(context, mode, ["setarch", "-R", *python(IMPORTS)], "--ledger", path,
                         *["--exact"] * (mode == "exact")))
    hashed, exact = (list(ledger.records(path.read_bytes())) for path in files.values())
    for metric in ("alloc_count", "freed_count"):
        found, true = (output([context.perun, "export", "--format", "folded", "--metric", metric,
                               path]) for path in files.values())
        if found != true:
            raise Failure("wrong answer: the stacks from hashes are not those of --exact")

    frames = [record.payload[8 + ledger.COUNTER_BYTES:] for record in exact
              if record.kind == ledger.CONTEXT]
    depth = sum(len(stack) // 4 - stack.endswith(bytes(4)) for stack in frames) / len(frames)
    if len(frames) < 10000 or depth < 40:
        raise Failure(f"only {len(frames)} stacks of mean depth {depth:.0f}")
    [spent] = interleave(context.repeat,
                         context.import_job(context.scratch / "new.db", "run", files["hashed"]))
    yield under(f"import of {len(frames):,} hashed stacks, mean depth {depth:.0f}", seconds,
                spent.cpu, 1)
    kept = 8 + sum(8 + len(record.payload) for record in hashed
                   if record.kind in (ledger.EDGE, ledger.FILTER)) / len(frames)
    yield less_than_peer("bytes per stack: hash, edges and filter", "{:.0f} B".format, kept,
                         "--exact", sum(map(len, frames)) / len(frames))


def run(context):
    yield from overhead(context, "lua", ["lua5.4", "-e", LUA])
    yield from overhead(context, "sqlite3", ["sqlite3", ":memory:", SQL])
    yield from overhead(context, "python3", python(PYTHON)[3:], python(PYTHON)[:3])
    yield from reconstruction(context)
