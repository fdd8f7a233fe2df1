"""What people see."""

import re
import select
import subprocess

import pytest

from support.samples import Sample, script_text
from support.store import add, many_stacks, text_of
from support.terminal import on_terminal, read_to_end, terminal, width_of

PLAIN = {"NO_COLOR": "1"}
HOSTILE = "x\033]title\007\033[2J\u009b\u202e"
COMMANDS = [("list",), ("list", "--runs")] + [
    (*command, *view) for command in (("report", "base"), ("diff", "base", "target"))
    for view in ((), ("--stacks",), ("--top-down",), ("--bottom-up",))]


def store_both(perun, names):
    for name, period in (("base", 1_000_000), ("target", 3_500_000)):
        samples = [Sample(("main", *names[:depth + 1]), period) for depth in range(len(names))]
        add(perun, name, f"# cmdline : {' '.join(names)}\n" + script_text(samples * 20))


@pytest.mark.parametrize("columns", [64, 80, 132])
def test_lines_fit(perun, columns):
    store_both(perun, ["std::vector<" * 30, "日本語" * 40, *"abcdefghijklmnopqrstuvwxyz" * 2])
    for command in COMMANDS:
        lines = on_terminal(perun, *command, columns=columns, env=PLAIN).splitlines()
        assert max(map(width_of, lines)) <= columns, command


def test_control_characters_stay_text(perun):
    store_both(perun, [HOSTILE])
    for command in [*COMMANDS, ("export", "-f", "folded", "base")]:
        shown = on_terminal(perun, *command, columns=200, env=PLAIN)
        assert "x\\x1b]title\\x07" in shown, command
        assert shown.replace("\n", "").isprintable(), command


def test_units_and_alignment(perun):
    add(perun, "base", script_text([Sample(("slow",), 2_500_000_000), Sample(("quick",), 1500)]))
    add(perun, "target", script_text([Sample(("slow",), 3_000_000_000), Sample(("fresh",), 70)]))
    rows = {line.split()[-2]: line for line in perun("diff", "base", "target").stdout.splitlines()
            if line.endswith(" app")}
    assert rows["slow"].split()[:7] == "2.50 s 3.00 s +500 ms +20.0%".split()
    assert rows["quick"].split()[:6] == "1.50 us 0 -1.50 us gone".split()
    assert rows["fresh"].split()[:6] == "0 70 ns +70 ns new".split()
    assert len({line.index(name) for name, line in rows.items()}) == 1


def test_colour(perun):
    diff = ("diff", perun.write("a", "f 100\ng 500\n"), perun.write("b", "f 200\ng 100\n"))
    coloured = on_terminal(perun, *diff)
    assert "\033[31mworse" in coloured and "\033[32mbetter" in coloured
    plain = re.sub("\033\\[\\d+m", "", coloured)
    assert on_terminal(perun, *diff, env=PLAIN) == plain
    assert on_terminal(perun, *diff, env={"TERM": "dumb"}) == plain
    assert on_terminal(perun, *diff, "--color", "never") == plain
    assert "\033" not in perun(*diff).stdout + on_terminal(perun, *diff, "--json")
    assert "\033[31mworse" in perun(*diff, "--color=always").stdout


def test_only_a_terminal_gets_fewer_rows_and_shorter_names(perun):
    add(perun, "app", text_of(many_stacks(100, "x" * 200)))
    assert perun("report", "app").stdout.count("x" * 200) == 100
    assert "76 more" in on_terminal(perun, "report", "app")
    assert on_terminal(perun, "report", "--limit", 0, "app").count("x..") == 100


def test_progress_shows_only_on_a_terminal_and_is_wiped(perun):
    """Both imports are fed until the one on the terminal speaks, so no clock is assumed."""
    options = {"stdin": subprocess.PIPE, "env": {"TERM": "xterm"}}
    with terminal() as (screen, device), perun.start("import", "-", **options) as piped, \
            perun.start("import", "-", stderr=device, **options) as shown:
        device.close()
        for _ in range(600):
            for process in (piped, shown):
                process.stdin.write(b"main;f 1\n" * 10_000)
                process.stdin.flush()
            if select.select([screen], [], [], 0.1)[0]:
                break
        assert piped.communicate()[1].startswith(b"perun: stored")
        shown.stdin.close()
        *progress, last = read_to_end(screen).split("\r\033[K")
    assert "reading" in progress[1] and last.startswith("perun: stored")
