"""Writers are killed in mid-work, beside readers and other writers."""

import contextlib
import itertools
import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from support.faults import THOROUGH
from support.store import add, listed, many_stacks, text_of

KILLS = 200 if THOROUGH else 20
STACKS = many_stacks(150)
TEXT = text_of(STACKS)
MOST_CHANGES = 75  # writes, syncs and deletions by one writer, and some more
# The runs of each name, and the sum of their stacks, as one transaction sees them.
CENSUS = ("SELECT profile, count(DISTINCT run) AS runs, sum(value) AS cost FROM stacks "
          "GROUP BY profile")


def census(perun):
    rows = perun.json("sql", CENSUS)["rows"]
    for row in rows:
        assert row["runs"] == 2 and row["cost"] == 2 * sum(STACKS.values()), row
    return {row["profile"] for row in rows}


def kill_at_change(perun, injector, moment, *args):
    """Gives whether it was killed; else it has finished before that moment."""
    fault = injector(perun.directory / "log", "stop", moment, moment)
    with perun.start(*args, env=fault) as writer:
        try:
            seen = os.waitid(os.P_PID, writer.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        finally:
            writer.kill()
        was_stopped = seen.si_code == os.CLD_STOPPED
        assert writer.wait() == (-signal.SIGKILL if was_stopped else 0), writer.stderr.read()
    return was_stopped


def test_nothing_committed_is_lost_and_nothing_half_written_is_seen(plain_perun, injector):
    perun, generator = plain_perun, random.Random(1)
    files = [perun.write("a.folded", TEXT)] * 2
    perun("import", "--name", "first", *files)
    kept, is_over = ["first"], threading.Event()
    # One turn for each victim, so that the others neither starve it nor fill the store.
    turns = [threading.Semaphore(0) for _ in range(2)]

    def read():
        while turns[0].acquire() and not is_over.is_set():
            before = {*kept}
            assert before <= census(perun)
            assert perun.folded("first") == STACKS

    def write():
        for number in itertools.count():
            if turns[1].acquire() and is_over.is_set():
                return
            perun("import", "--name", f"other{number}", *files)
            kept.append(f"other{number}")

    def victims():
        for number in itertools.count():
            name = f"victim{number}"
            yield name, True, ["import", "--name", name, *files]
            yield f"{name}m", True, ["merge", "--name", f"{name}m", "first"]
            perun("import", "--name", f"{name}r", *files)
            yield f"{name}r", False, ["rm", f"{name}r"]

    expected, kills = set(), 0
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        others = [pool.submit(read), pool.submit(write)]
        for turn in turns:
            stack.callback(turn.release)
        stack.callback(is_over.set)
        for name, adds, command in victims():
            for turn in turns:
                turn.release()
            # Its commit is its last change, so one that is stopped has not committed.
            killed = kill_at_change(perun, injector, generator.randint(1, MOST_CHANGES), *command)
            if adds != killed:
                expected.add(name)
            kills += killed
            if kills == KILLS:
                break
    for other in others:
        other.result()
    assert census(perun) == expected | {*kept}
    perun("fsck")
    add(perun, "last", TEXT)
    assert "last" in listed(perun)
