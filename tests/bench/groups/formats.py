"""Size, write time and read time of the store, against other formats with the same data.

The store is written from memory and read into memory. So are the peers, with these exceptions:
Perun's exporter writes pprof and folded text, from the store; "pprof -top" and "perf script" print.
Those two and Python's JSON are slow, so they run once. Events and snapshots are made up.
"""

import gzip
import json
import shlex
import zlib
from collections import Counter, namedtuple

import peers
import streams
import upstream_json
from answers import expect
from library import ENTER, EXIT, Builder, Library, timed
from measure import Cost, cost, interleave, output
from table import less_than_peer, megabytes, seconds, skipped

CALLS, SNAPSHOTS, LIVE_STACKS = 500_000, 100, 5000

# `sizes`, `writes` and `reads` are by the peer's name: bytes, and CPU seconds.
Figures = namedtuple("Figures", "sizes writes reads")
PPROF = "pprof, gzip -6"


class Comparison:
    """One profile in a store of its own, and what its peers take."""

    def __init__(self, context, library, work, profile):
        self.context, self.library, self.work = context, library, work
        self.store = context.scratch / "it.db"
        self.write, self.read = (self.best(timed(job)) for job in (
            lambda: library.save(self.store, profile), lambda: library.load(self.store)))
        self.size = self.store.stat().st_size
        self.peers = Figures({}, {}, {})
        library.free(profile)

    def best(self, job):
        return interleave(self.context.repeat, job)[0].cpu

    def total(self, *profile):
        report = output([self.context.perun, "report", "--json", "--limit", "1", *profile])
        return json.loads(report)["metrics"][0]["total"]

    def export(self, name, kind, stores, compressor=""):
        """Write a file for each store, check them, and return their paths."""
        paths = [store.with_suffix(f".{kind}") for store in stores]
        export = [self.context.perun, "export", "--format", kind, "it", "--store"]
        commands = [["sh", "-c", shlex.join([*export, str(store)]) + compressor]
                    for store in stores]
        self.peers.writes[name] = self.best(lambda: Cost(
            sum(cost(command, stdout=path).cpu for command, path in zip(commands, paths)), 0))
        self.peers.reads[name] = self.best(timed(lambda: self.library.read(*paths)))
        expect(f"the total of {paths[-1]}", self.total(paths[-1]),
               self.total("--store", stores[-1], "it"))
        return paths

    def with_pprof(self, stores=None):
        """Go's runtime and Perun compress at level 1, but the pprof tool at 6, which is smaller."""
        paths = self.export("pprof", "pprof", stores or [self.store])
        self.peers.sizes[PPROF] = sum(len(gzip.compress(gzip.decompress(path.read_bytes()), 6))
                                      for path in paths)
        return paths

    def with_pprof_tool(self):
        [path] = self.with_pprof()
        if pprof := peers.pprof():
            self.peers.reads["pprof -top"] = cost([*pprof, "-top", path]).cpu
        else:
            yield skipped(f"{self.work}, read by pprof", "Go is not installed")

    def with_folded(self, stores=None):
        name = "folded, zstd -3"
        paths = self.export(name, "folded", stores or [self.store], " | zstd -3")
        self.peers.sizes[name] = sum(path.stat().st_size for path in paths)

    def with_json(self, profile):
        """Python is slow enough for one run to do."""
        name, path = "upstream JSON", self.context.scratch / "upstream.perf"
        self.peers.writes[name] = timed(lambda: upstream_json.save(profile, path))().cpu
        self.peers.reads[name] = timed(lambda: upstream_json.load(path))().cpu
        self.peers.sizes[name] = path.stat().st_size
        self.peers.sizes[f"{name}, zlib"] = len(zlib.compress(path.read_bytes()))

    def rows(self, no_larger_than=None):
        for peer, size in self.peers.sizes.items():
            yield less_than_peer(f"{self.work}, size", megabytes, self.size, peer, size,
                                 1 if peer == no_larger_than else None)
        for what, ours, theirs in [("write", self.write, self.peers.writes),
                                   ("read", self.read, self.peers.reads)]:
            for peer, spent in theirs.items():
                yield less_than_peer(f"{self.work}, {what}", seconds, ours, peer, spent)


def samples(context, library, recording):
    """With times, threads, CPUs, addresses and lines, which only perf.data and pprof hold too."""
    comparison = Comparison(context, library, "samples of fp.data",
                            library.make("profile_read", recording))
    comparison.peers.sizes["perf.data"] = recording.stat().st_size
    comparison.peers.sizes["perf.data, zstd -3"] = len(output(["zstd", "-3", "-c", recording]))
    comparison.peers.reads["perf.data"] = comparison.best(timed(lambda: library.read(recording)))
    comparison.peers.reads["perf script"] = peers.perf_script(recording)().cpu
    yield from comparison.with_pprof_tool()
    yield from comparison.rows()


def tree(context, library, work, path, stacks=None):
    """Names and counts alone. Without `stacks`, it is too large for the slow peers."""
    comparison = Comparison(context, library, work, library.make("profile_read", path))
    if stacks:
        yield from comparison.with_pprof_tool()
    else:
        comparison.with_pprof()
    comparison.with_folded()
    if stacks:
        comparison.with_json(upstream_json.of_stacks(stacks))
    yield from comparison.rows(no_larger_than=PPROF)


def saved(context, library, name, profile):
    path = context.scratch / f"{name}.db"
    library.save(path, profile)
    library.free(profile)
    return path


def events(context, library, stacks):
    """pprof has no events; the nearest is a timed sample for each call, with its own time."""
    calls = streams.calls_through(stacks, int(CALLS * context.scale))
    traced, sampled = (Builder(library, "time", "ns") for _ in range(2))
    for call in calls:
        traced.event(ENTER, call.stack, call.start)
        traced.event(EXIT, call.stack, call.end)
        traced.value("cost", call.stack, call.own)
        sampled.value("sample", call.stack, call.own, call.start)
    comparison = Comparison(context, library, f"{2 * len(calls) // 1000}k events", traced.finish())
    comparison.with_pprof([saved(context, library, "calls", sampled.finish())])
    comparison.with_json(upstream_json.of_calls(calls))
    yield from comparison.rows()


def snapshots(context, library, stacks):
    """pprof and folded text need a file for each."""
    heaps = streams.heaps_over(stacks, SNAPSHOTS, int(LIVE_STACKS * context.scale))
    series, stores = Builder(library, "heap_peak", "bytes"), []
    for number, heap in enumerate(heaps):
        text = context.scratch / "heap.folded"
        text.write_text("".join(f"{';'.join(stack)} {size}\n" for stack, size in heap.items()))
        stores.append(saved(context, library, f"heap-{number}", library.make("profile_read", text)))
        series.snapshot(number * 10**8)
        for stack, size in heap.items():
            series.value("snapshot_entry", stack, size)
    for stack, size in max(heaps, key=lambda heap: sum(heap.values())).items():
        series.value("cost", stack, size)
    comparison = Comparison(context, library, f"{len(heaps)} snapshots", series.finish())
    comparison.with_pprof(stores)
    comparison.with_folded(stores)
    comparison.with_json(upstream_json.of_heaps(heaps))
    yield from comparison.rows()


def run(context):
    library, recording = Library(context.perun), context.inputs() / "fp.data"
    folded, stacks = context.scratch / "fp.folded", Counter()
    output([context.perun, "export", "--format", "folded", "--metric", "samples", "-o", folded,
            recording])
    for line in folded.read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] = int(count)

    yield from samples(context, library, recording)
    yield from tree(context, library, "tree of fp.data", folded, stacks)
    yield from tree(context, library, "tree of a.folded", context.folded_pair()[0])
    yield from events(context, library, stacks)
    yield from snapshots(context, library, stacks)
