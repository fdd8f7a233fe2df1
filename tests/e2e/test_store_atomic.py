"""An import that is killed, runs out of disk, or meets others leaves only whole runs."""

import contextlib
import itertools
import resource
import signal
import subprocess

import pytest

from support.store import add, listed, many_stacks, sql, text_of

EARLIER, NEW = many_stacks(20, "old"), many_stacks(200)


def import_with_fault(perun, call, fault):
    return subprocess.run(
        ["strace", "-o", "trace", "-e", f"trace={call}", "-e", f"inject={call}:{fault}",
         perun.binary, "import", "--name", "new", "new.folded", "new.folded"],
        cwd=perun.directory, env=perun.environment, capture_output=True, text=True, timeout=120)


def each_moment(perun, has_store, call, fault):
    """Import with the fault at the first such call, then at the second, until none is left."""
    perun.write("new.folded", text_of(NEW))
    if has_store:
        add(perun, "earlier", text_of(EARLIER))
    before = perun.store.read_bytes() if has_store else None
    for moment in itertools.count(1):
        for path in perun.directory.glob("profiles.db*"):
            path.unlink()
        if has_store:
            perun.store.write_bytes(before)
        done = import_with_fault(perun, call, fault.format(moment))
        if done.returncode == 0 and "INJECTED" not in (perun.directory / "trace").read_text():
            assert moment > 1, f"no fault was injected, as there is no {call}"
            return
        yield done


def check_whole(perun, has_store):
    """Gives whether the new runs arrived."""
    names = listed(perun)
    arrived = names.pop("new", [])
    assert names == ({"earlier": [1]} if has_store else {}) and len(arrived) in (0, 2)
    assert sql(perun.store, "PRAGMA integrity_check") == [("ok",)]
    assert sql(perun.store, "PRAGMA foreign_key_check") == []
    assert not has_store or perun.folded("earlier") == EARLIER
    assert not arrived or perun.folded("new") == NEW
    add(perun, "later", "f 1\n")
    assert sql(perun.store, "PRAGMA auto_vacuum") == [(1,)], "rm would not shrink it"
    return bool(arrived)


@pytest.mark.parametrize("has_store", [True, False], ids=["old store", "new store"])
@pytest.mark.parametrize("call", ["pwrite64", "fsync,fdatasync", "?unlink,unlinkat"])
def test_killed_at_any_moment(plain_perun, has_store, call):
    for done in each_moment(plain_perun, has_store, call, "signal=KILL:when={}"):
        assert done.returncode == -signal.SIGKILL, done.stderr
        check_whole(plain_perun, has_store)


@pytest.mark.parametrize("has_store", [True, False], ids=["old store", "new store"])
def test_disk_full_from_any_moment(plain_perun, has_store):
    for done in each_moment(plain_perun, has_store, "pwrite64", "error=ENOSPC:when={}+"):
        assert done.returncode == 2 and done.stderr.count("\n") == 1, done.stderr
        assert "disk is full" in done.stderr
        assert not check_whole(plain_perun, has_store)


def test_file_size_limit(perun):
    add(perun, "earlier", text_of(EARLIER))
    limit = perun.store.stat().st_size + 8192
    message = perun.refuses(
        "import", perun.write("large.folded", text_of(many_stacks(5000))),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert str(perun.store) in message and "damaged" not in message


@pytest.mark.parametrize("attempt", range(4))
def test_eight_imports_at_once_into_a_new_store(plain_perun, attempt):
    perun, store = plain_perun, {"PERUN_STORE": "not/yet/there.db"}
    with contextlib.ExitStack() as stack:
        imports = [stack.enter_context(perun.start("import", "--name", f"p{i}", "-", env=store,
                                                   stdin=subprocess.PIPE)) for i in range(8)]
        for i, process in enumerate(imports):
            process.stdin.write(text_of(many_stacks(500 + i)).encode())
            process.stdin.flush()
        for process in imports:
            process.stdin.close()
        for process in imports:
            listed(perun, env=store)
            assert process.wait() == 0, process.stderr.read()
    assert sorted(listed(perun, env=store).values()) == [[run] for run in range(1, 9)]
    for i in range(8):
        assert perun.folded(f"p{i}", env=store) == many_stacks(500 + i)
