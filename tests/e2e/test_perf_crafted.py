"""Orders of records, and kinds of them, that perf does not write on demand."""

import random
import struct

import pytest

from support import perf_data as data
from support.perf_data import PID, ROUND, comm, fork, load, mmap, sample, words
from support.reports import losses, self_costs, totals
from support.workloads import addresses, build, build_id, code_segment

BASE = 0x7f0000000000


class Programs:
    """Two builds whose functions hot_one and hot_two have one address, `hot`."""

    def __init__(self, directory):
        self.one = build(directory / "one", "stacks.c")
        self.two = build(directory / "two", "stacks.c", "-DHOT=hot_two")
        at = addresses(self.one)
        assert addresses(self.two)["hot_two"] == at["hot_one"]
        self.hot, self.outer, self.main = (BASE + at[name] + 8
                                           for name in ("hot_one", "outer", "main"))
        self.start = [comm(1, "one", is_exec=True), load(2, self.one, BASE)]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Programs(tmp_path_factory.mktemp("crafted"))


@pytest.fixture(params=[data.as_file, data.as_pipe], ids=["file", "pipe"])
def save(request, perun):
    return lambda *args: perun.write("perf.data", request.param(*args))


def test_a_later_round_holds_an_earlier_mapping(perun, save, built):
    path = save([*built.start, sample(10, built.hot), ROUND,
                 sample(20, built.hot, period=2), sample(40, built.hot, period=4), ROUND,
                 load(30, built.two, BASE), sample(25, built.hot, period=8), ROUND])
    assert perun.folded(path) == {"hot_one": 11, "hot_two": 4}


def test_many_shuffled_rounds(perun, save, built):
    """Each record comes in its own round or the next, and the program changes all the time."""
    chance = random.Random(1)
    loads = [load(0, built.one, BASE), load(0, built.two, BASE)]
    rounds = [[] for _ in range(41)]
    expected, current = {"hot_one": 0, "hot_two": 0}, 0
    for time in range(10, 20000):
        if chance.random() < 0.05:
            current ^= 1
            record = loads[current][:-16] + words(time, 1)
        else:
            record = sample(time, built.hot, period=time)
            expected[("hot_one", "hot_two")[current]] += time
        rounds[time // 500 + chance.randrange(2)].append(record)
    for records in rounds:
        chance.shuffle(records)
    path = save(built.start + [record for records in rounds for record in (*records, ROUND)])
    assert perun.folded(path) == expected


def test_fork_copies_mappings_and_threads_share_them(perun, save, built):
    path = save([*built.start, fork(3, 200, PID), fork(4, PID, PID, tid=101),
                 load(5, built.two, BASE),
                 sample(6, built.hot, pid=200), sample(7, built.hot, tid=101, period=2)])
    assert perun.folded(path) == {"hot_one": 1, "hot_two": 2}


def test_exec_drops_mappings_and_a_rename_does_not(perun, save, built):
    path = save([*built.start, comm(3, "renamed"), sample(4, built.hot),
                 comm(5, "next", is_exec=True), sample(6, built.hot, period=2)])
    assert perun.folded(path) == {"hot_one": 1, "[unknown]": 2}
    assert losses(perun.json("report", path)) == {"unmapped": 1}


def test_a_reused_pid_starts_afresh(perun, save, built):
    path = save([*built.start, sample(3, built.hot, built.main),
                 comm(4, "two", 50, is_exec=True), load(5, built.two, BASE, 50), fork(6, PID, 50),
                 sample(7, built.hot, built.main, period=2)])
    assert perun.folded("--process", "one", path) == {"main;hot_one": 1}
    assert perun.folded("--process", "two", path) == {"main;hot_two": 2}


def test_a_mapping_splits_an_earlier_one(perun, save, built):
    path = save([*built.start, mmap(3, "//anon", built.outer - 4, 8),
                 sample(4, built.hot), sample(5, built.outer), sample(6, built.outer + 4),
                 sample(7, built.main)])
    assert self_costs(perun.json("report", path)) == {
        ("one", "hot_one"): 1, ("[jit]", "[unknown]"): 1, ("one", "outer"): 1, ("one", "main"): 1}


def test_a_mapping_of_part_of_a_segment(perun, save, built):
    offset, address, _ = code_segment(built.one)
    path = save([mmap(1, built.one, built.outer, 16, built.outer - BASE - address + offset,
                      identity=build_id(built.one)),
                 sample(2, built.outer), sample(3, built.outer + 16, period=2)])
    assert perun.folded(path) == {"outer": 1, "[unknown]": 2}


@pytest.mark.parametrize("record, kind, count, phrase", [
    (data.side_band(2, words(1, 37), 4), "lost", 74, "lost 74"),
    (data.side_band(13, words(5), 4), "lost", 10, "lost 10"),
    (data.side_band(5, words(4, 1, 1), 4), "throttled", 2, "lower -F"),
    (data.side_band(60, words(0), 4), "unknown_record", 2, "does not know"),
    (data.record(71, words(24, 0, 0, 0, 0)) + b"\xff" * 24, "hardware_trace", 2, "perf inject"),
], ids=["lost", "lost-samples", "throttle", "unknown", "auxtrace"])
def test_losses_are_counted_and_told(perun, save, built, record, kind, count, phrase):
    path = save([*built.start, sample(3, built.hot), record, record, sample(5, built.hot)])
    assert phrase in perun("import", "--name", "lossy", path).stderr
    report = perun.json("report", "lossy")
    assert (losses(report), totals(report)["samples"]) == ({kind: count}, 2)


def test_a_sample_of_no_listed_event_is_left_out(perun, save, built):
    path = save([*built.start, sample(3, built.hot, period=5), sample(4, built.hot, event=2),
                 sample(5, built.hot, event=9)], [data.attr(), data.attr(data.PAGE_FAULTS)])
    report = perun.json("report", path)
    assert (totals(report)["cpu-clock"], totals(report)["page-faults"]) == (5, 1)
    assert losses(report) == {"unknown_event": 1}


@pytest.mark.parametrize("size", [64, 96, 136, 256])
def test_events_of_older_and_newer_kernels(perun, save, built, size):
    path = save([*built.start, sample(3, built.hot, period=7)], [data.attr(size=size)])
    assert perun.folded("--metric", "cpu-clock", path) == {"hot_one": 7}


@pytest.mark.parametrize("kind", [81, 83])
@pytest.mark.parametrize("piece", [13, 60000])
def test_records_span_compressed_ones(perun, save, built, kind, piece):
    samples = [sample(3 + i, built.hot, built.outer, built.main, period=i) for i in range(9000)]
    path = save(data.compressed(b"".join(built.start + samples), piece, kind))
    assert perun.folded(path) == {"main;outer;hot_one": sum(range(9000))}


def test_deferred_user_frames_join_their_samples(perun, save, built):
    kernel = 0xffffffff81000000
    kallsyms = perun.write("kallsyms", f"{kernel:x} T _text\n{kernel + 64:x} T sys_read\n")

    def in_kernel(time, cookie, tid, period):
        return sample(time, kernel + 70, data.DEFERRED, cookie, tid=tid, period=period,
                      mode=data.KERNEL)

    def user_frames(time, cookie, tid, *chain):
        return data.side_band(22, words(cookie, len(chain) + 1, data.IN_USER, *chain), time,
                              tid=tid)

    path = save([*built.start, in_kernel(3, 7, PID, 1), in_kernel(4, 7, 101, 2),
                 in_kernel(5, 7, PID, 4), user_frames(6, 7, 101, built.outer, built.main),
                 user_frames(7, 7, PID, built.hot, built.main), in_kernel(8, 8, PID, 8)])
    assert perun.folded("--kallsyms", kallsyms, path) == {
        "main;hot_one;sys_read": 5, "main;outer;sys_read": 2, "sys_read": 8}
    assert losses(perun.json("report", "--kallsyms", kallsyms, path)) == {"no_user_frames": 1}


def test_inherited_counters_run_per_thread(perun, save, built):
    """Since Linux 6.12 a :S group follows new threads, each with counts of its own."""
    def reading(time, tid, clock, faults):
        return sample(time, built.hot, tid=tid, counters=words(2, clock, 1, faults, 2))

    events = [data.attr(config, data.FORMAT_ID | data.FORMAT_GROUP, data.INHERIT)
              for config in (data.CPU_CLOCK, data.PAGE_FAULTS)]
    path = save([*built.start, fork(3, PID, PID, tid=101), reading(4, PID, 1000, 10),
                 reading(5, 101, 100, 1), reading(6, PID, 2000, 20), reading(7, 101, 200, 2)],
                events)
    found = totals(perun.json("report", path))
    assert (found["cpu-clock"], found["page-faults"]) == (2200, 22)


@pytest.mark.parametrize("magic, cause", [(b"2ELIFREP", "byte order"), (b"PERFFILE", "older")])
def test_other_magic_is_refused(perun, magic, cause):
    path = perun.write("perf.data", magic + struct.pack(">Q", 104) + bytes(200))
    assert cause in perun.refuses("import", path)


def test_no_samples_is_an_error(perun, save, built):
    assert "no samples" in perun.refuses("import", save(built.start))
