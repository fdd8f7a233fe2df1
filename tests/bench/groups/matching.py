"""The time that matching takes: a million stacks a side, with 1% of the functions renamed."""

import json
import re

from answers import expect
from measure import cost, interleave, output
from table import growth, seconds

# Each name ends in its number, in hexadecimal; these are 1% of them.
RENAMED = re.compile(rb"_(?=[0-4][0-9a-f](?:07|5a|c3)\b)")


def prepare(context, factor):
    a, b = context.folded_pair(factor)
    renamed = context.scratch / "renamed.folded"
    with open(b, "rb") as lines, open(renamed, "wb") as out:
        while block := lines.readlines(1 << 24):
            out.write(RENAMED.sub(b"_v2_", b"".join(block)))
    store = context.store_of(f"{factor}.db", {"a": a, "b": renamed})
    renamed.unlink()
    rows = json.loads(output([context.perun, "diff", "--store", store, "--json", "a", "b"]))
    changed = [row for row in rows["functions"] if "_v2_" in row["name"]]
    expect("the number of wrong pairs",
           sum(row["was"] not in (None, row["name"].replace("_v2_", "_"))
               for row in rows["functions"]), 0)
    return store, sum(bool(row["was"]) for row in changed), len(changed)


def run(context):
    def job(store, *options):
        return lambda: cost([context.perun, "diff", "--store", store, *options, "a", "b"])

    store, paired, renamed = prepare(context, 1)
    matched, exact = interleave(context.repeat, job(store), job(store, "--exact"))
    row = growth(f"diff that pairs {paired} of {renamed} renames, CPU", seconds, matched.cpu,
                 exact.cpu, 3)
    yield row._replace(peer=f"--exact {seconds(exact.cpu)}")
    large, small = interleave(context.repeat, *(job(prepare(context, factor)[0])
                                                for factor in (2, 0.2)))
    yield growth("10x that diff, CPU", seconds, large.cpu, small.cpu, 12)
