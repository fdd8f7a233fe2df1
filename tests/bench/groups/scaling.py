"""Growth of time and memory from 0.2 to 2 times the scale."""

from answers import check_diff, check_import
from measure import interleave
from table import growth, megabytes, seconds

SMALL, LARGE, LIMIT = 0.2, 2, 12


def compare(context, work, large_job, small_job):
    large, small = interleave(context.repeat, large_job, small_job)
    return [growth(f"10x {work}, CPU", seconds, large.cpu, small.cpu, LIMIT),
            growth(f"10x {work}, memory", megabytes, large.memory, small.memory, LIMIT)]


def compare_imports(context):
    cases = [(context.scratch / f"fp-{factor}.db", "fp", context.inputs(factor) / "fp.data")
             for factor in (LARGE, SMALL)]
    rows = compare(context, "import", *(context.import_job(*case) for case in cases))
    for case in cases:
        check_import(context.perun, *case)
    return rows


def compare_diffs(context):
    from_text, from_store = [], []
    for factor in (LARGE, SMALL):
        a, b = context.folded_pair(factor)
        store = context.store_of(f"folded-{factor}.db", {"a": a, "b": b})
        check_diff(context.perun, store, a, b, context.inputs(factor))
        check_diff(context.perun, store, "a", "b", context.inputs(factor))
        from_text.append(context.diff_job(store, a, b))
        from_store.append(context.diff_job(store, "a", "b"))
    return (compare(context, "diff from text", *from_text)
            + compare(context, "diff from the store", *from_store))


def run(context):
    yield from compare_imports(context)
    yield from compare_diffs(context)
