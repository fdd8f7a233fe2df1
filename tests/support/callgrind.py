"""The real Callgrind, and what callgrind_annotate makes of a file."""

import re
import subprocess
from collections import Counter

from support.programs import output_of
from support.workloads import SOURCES


def record(directory, name, *options, tool="callgrind", count=1000):
    output_of("gcc", "-g", "-pthread", "-o", "cycles", SOURCES / "cycles.c", cwd=directory)
    output_of("valgrind", f"--tool={tool}", f"--{tool}-out-file={name}", *options, "./cycles",
              str(count), cwd=directory)
    return directory / name


def annotate(path, event, inclusive=False):
    """{function: cost}, summed over the files that it lists a function under."""
    done = subprocess.run(
        ["callgrind_annotate", "--threshold=100", "--auto=no", "--show-percs=no",
         f"--show={event}", f"--sort={event}", f"--inclusive={'yes' if inclusive else 'no'}", path],
        capture_output=True, text=True, timeout=120, cwd="/usr")
    assert (done.returncode, done.stderr) == (0, "")
    costs = Counter()
    rows = done.stdout.split("file:function")[1]
    for cost, name in re.findall(r"^ *([\d,]+) +[^:\n]*:(.*?)(?: \[[^\]]*\])?$", rows, re.M):
        costs[name] += int(cost.replace(",", ""))
    return +costs


def costs(report, metric, kind="self"):
    found = Counter()
    for function in report["functions"]:
        found[function["name"]] += function[kind][metric]
    return +found
