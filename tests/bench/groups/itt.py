"""What a task costs a program under record --with itt, and what its import costs."""

import json
import sys

from context import HERE
from measure import Failure, interleave, output
from table import Row, seconds, under

sys.path.append(str(HERE.parent))
from support.itt import build_annotated  # noqa: E402

TASKS = 2_000_000
nanoseconds = "{:.0f} ns".format


def run(context):
    program = build_annotated(context.scratch)
    store, log = context.scratch / "itt.db", context.scratch / "run.itt"

    def timed(name, *options):
        return [float(figure) for figure in output([
            context.perun, "record", "--store", store, "--with", "itt", "--name", name, *options,
            "--", program, "timed", str(TASKS)]).split()]

    ours, clock = map(min, zip(*(timed("tasks", "--itt-log", log) for _ in range(context.repeat))))
    paused = min(timed("paused", "--start-paused")[0] for _ in range(context.repeat))
    report = json.loads(output([context.perun, "report", "--store", store, "--json", "tasks"]))
    if {row["name"]: row["total"] for row in report["metrics"]}["task_count"] != TASKS:
        raise Failure("wrong answer: the count of tasks is not the program's")
    yield under("a task's begin and end", nanoseconds, ours, 100)._replace(
        peer=f"two clock_gettime {nanoseconds(clock)}")
    yield Row("the same in a pause", nanoseconds(paused))
    [spent] = interleave(context.repeat, context.import_job(context.scratch / "new.db", "run", log))
    yield Row(f"import of {TASKS:,} tasks", seconds(spent.cpu))
