"""doctor tells working collectors from missing ones, and leaves nothing behind."""

import os
import shutil
import signal


def test_all_collectors_that_the_tests_use_work(plain_perun, tmp_path):
    rows = plain_perun.json("doctor")["collectors"]
    assert {row["name"]: row["message"] for row in rows if row["works"] != "yes"}.keys() == {
        "ktrace"}
    assert len(rows) == 9
    assert not [path for path in tmp_path.iterdir() if not path.name.startswith(".")]


def test_a_missing_tool_comes_with_its_remedy(perun, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("sh", "true", "sleep"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    done = perun("doctor", "--store", "bin", env={"PATH": tmp_path / "bin"})
    rows = {line.split()[0]: line.split(None, 2)[1:] for line in done.stdout.splitlines()}
    assert rows["time"] == ["yes"]
    for name, package in (("perf", "linux-perf"), ("valgrind", "valgrind"), ("gdb", "gdb")):
        assert rows[name][0] == "no" and f"install {package}" in rows[name][1]
    assert "not a Perun store" in done.stderr


def test_a_signal_ends_it_and_leaves_nothing(perun, tmp_path):
    """The stand-in for perf waits until the signal has been sent."""
    tools, scratch = tmp_path / "bin", tmp_path / "scratch"
    tools.mkdir()
    scratch.mkdir()
    os.mkfifo(tools / "gate")
    perun.write("bin/perf", f"#!/bin/sh\ncd '{tools}' && rm perf && cat gate\n").chmod(0o755)
    with perun.start("doctor", env={"PATH": f"{tools}:{os.environ['PATH']}",
                                    "TMPDIR": scratch}) as process:
        with open(tools / "gate", "w"):
            process.send_signal(signal.SIGTERM)
        assert process.communicate() == (b"", b"")
    assert process.returncode == -signal.SIGTERM
    assert not list(scratch.iterdir())
