"""Wall time of `perun list`."""

from statistics import median

from measure import Failure, output, wall_time
from table import seconds, under

RUNS, CALLS = 8, 51


def run(context):
    recordings = [context.inputs() / "fp.data", context.inputs() / "fp2.data"]
    paths = {f"run-{i}": recordings[i % 2] for i in range(RUNS)}
    command = [context.perun, "list", "--store", context.store_of("store.db", paths)]
    listing = output(command).decode()
    if absent := [name for name in paths if name not in listing]:
        raise Failure(f"wrong answer: the list lacks {', '.join(absent)}")

    wall = median(wall_time(command) for _ in range(CALLS))
    yield under(f"list {RUNS} runs, wall, median of {CALLS}", seconds, wall, 0.010)
