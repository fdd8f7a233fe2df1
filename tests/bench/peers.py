"""The tools that perun is measured against. Each function returns a job for `interleave`."""

import json
import shutil
import sys

from answers import check_counts
from context import HERE
from measure import Failure, cost, output, progress

sys.path.append(str(HERE.parent))
from support.programs import find_go  # noqa: E402

SAMPLY = "samply=0.13.1"


class Unavailable(Exception):
    """A peer cannot be had on this machine."""


def perf_script(recording):
    return lambda: cost(["perf", "script", "-i", recording])


def pprof():
    """Its command, or None without Go."""
    go = find_go()
    return go and [go, "tool", "pprof"]


def install_samply(prefix):
    if not shutil.which("micromamba"):
        raise Unavailable("samply comes from conda-forge, and micromamba is not installed")
    progress(f"installing {SAMPLY} from conda-forge in {prefix}")
    try:
        output(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix,
                "--override-channels", "--channel", "conda-forge", SAMPLY])
    except Failure as error:
        progress(error)
        raise Unavailable("micromamba could not install samply") from error


def samply(context, recording):
    prefix = context.cache / "samply"
    program = prefix / "bin/samply"
    if not program.exists():
        install_samply(prefix)
    return lambda: cost([program, "import", "-s", "--unstable-presymbolicate",
                         "-o", context.scratch / "samply.json.gz", recording])


def hash_join(context, base, target):
    def job():
        answer = context.scratch / "join.json"
        spent = cost(["mawk", "-f", HERE / "hash-join.awk", base, target], stdout=answer)
        check_counts("mawk", json.loads(answer.read_text()), context.inputs())
        return spent
    return job
