"""How well matching pairs real builds: Perun itself, with renames and with other inlining."""

import json
import re

from context import HERE
from measure import output, progress
from table import Row, verdict

ROOT = HERE.parents[1]


def renames():
    """All of the library's static functions."""
    pattern = re.compile(r"^static [^=(]*?\b(\w+_\w+)\(", re.M)
    names = {name for path in ROOT.glob("store/*/*.c")
             for name in pattern.findall(path.read_text())}
    return {name: f"fn{number}" for number, name in enumerate(sorted(names))}


def record(context, name, flags):
    build = context.scratch / name
    progress(f"building {name}")
    output(["make", "-C", ROOT, "-j2", f"BUILD={build}", f"CFLAGS=-g {flags}", build / "bin/perun"])
    output([context.perun, "record", "--store", context.scratch / "store.db", "--name", name,
            "-e", "cpu-clock:u", "-F", "2000", "--call-graph", "dwarf,32768", "--",
            build / "bin/perun", "diff", "--top-down", *context.folded_pair()])


def judge(context, work, base, target, truth):
    def diff(*options):
        result = json.loads(output([context.perun, "diff", "--store", context.scratch / "store.db",
                                    "--json", "--stacks", *options, base, target]))
        return result, sum(trace["base"] + trace["target"] for trace in result["traces"]
                           if trace["kind"] in ("new", "missing"))

    (_, before), (result, after) = diff("--exact"), diff()
    pairs = [[match[side]["name"].split(".")[0] for side in ("base", "target")]
             for match in result["matches"]]
    wrong = sum(new != truth.get(old, old) for old, new in pairs)
    yield Row(f"{work}: unpaired cost that gets paired", f"{1 - after / before:.1%}",
              target=">= 95%", result=verdict(after <= before * 0.05))
    yield Row(f"{work}: wrong pairs", f"{wrong} of {len(pairs)}", target="< 1%",
              result=verdict(wrong < len(pairs) / 100))


def run(context):
    truth, header = renames(), context.scratch / "renames.h"
    header.write_text("".join(f"#define {old} {new}\n" for old, new in truth.items()))
    record(context, "plain", "-O2")
    record(context, "renamed", f"-O2 -include {header}")
    record(context, "separate", "-O2 -fno-inline")
    yield from judge(context, "renames", "plain", "renamed", truth)
    yield from judge(context, "other inlining", "plain", "separate", {})
