"""Man pages and shell completion agree with --help."""

import os
import pty
import re
import select
import subprocess

import pytest

from support.options import all_commands, commands_of
from support.programs import output_of
from support.store import add


def candidates(perun, *words):
    return [line.split(":")[0] for line in perun("completion", "next", *words).stdout.splitlines()]


def test_each_page_has_all_that_its_help_says(plain_perun, tmp_path):
    plain_perun("manual", tmp_path)
    for command in all_commands(plain_perun):
        page = tmp_path / f"perun-{'-'.join(command)}.1"
        shown = subprocess.run(["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n", page],
                               capture_output=True, text=True, check=True)
        assert not shown.stderr
        text = " ".join(shown.stdout.split())
        for line in plain_perun(*command, "--help").stdout.splitlines():
            if command == ["fleet"]:
                line = re.sub(r"^  \w+  +|^Commands:", "", line)
            line = line.removeprefix("usage: ").removeprefix("Options:")
            assert " ".join(line.split()).rstrip(":") in text
    overview = (tmp_path / "perun.1").read_text()
    assert re.findall(r"^\.BR perun\\-(\S+)", overview, re.MULTILINE) == commands_of(plain_perun)


def test_mistakes(perun):
    assert "missing/perun-" in perun.refuses("manual", "missing")
    assert "zsh" in perun.refuses("completion", "fish")
    assert "bash" in perun.refuses("completion")


def test_the_candidates_are_what_help_lists(perun):
    assert candidates(perun, "") == commands_of(perun)
    assert candidates(perun, "fleet", "") == commands_of(perun, "fleet")
    for command in (["record"], ["diff"], ["cc"], ["fleet", "diff"]):
        listed = re.findall(r"^  (?:-\w,|   ) (--\S+)", perun(*command, "--help").stdout,
                            re.MULTILINE)
        assert candidates(perun, *command, "-") == [*listed, "--help"]


@pytest.mark.parametrize("words, expected", [
    ("diff|", ["before", "after"]),
    ("diff|--json|before|a", ["after"]),
    ("diff|--html|", []),
    ("export|-o|", []),
    ("import|", []),
    ("record|--call-graph|", ["fp", "dwarf", "lbr", "none"]),
    ("record|--with|p", ["perf"]),
    ("record|--with|=|me", ["memcheck"]),
    ("record|-n|b", ["before"]),
    ("export|-f|s", ["svg"]),
    ("check|--unclear|", ["pass", "inconclusive", "fail"]),
    ("import|--commit|", []),
    ("record|--|ls|--", []),
    ("record|ls|--", []),
    ("record|--name|x|--wi", ["--with"]),
    ("--store|other.db|report|", ["other"]),
    ("report|--store=other.db|", ["other"]),
    ("report|--store|=|other.db|", ["other"]),
    ("fleet|--store|other.db|pu", ["push", "pull"]),
    ("report|--store|none.db|", []),
])
def test_candidates(perun, words, expected):
    for name in ("before", "after", "a;touch x", "a$(b)"):
        add(perun, name, "f 1\n")
    perun("import", "--store", "other.db", "--name", "other", "-", input="f 1\n")
    assert candidates(perun, *words.split("|")) == expected
    assert not (perun.directory / "none.db").exists()


@pytest.mark.parametrize("shell, start", [
    ("bash --norc --noprofile", "source <(perun completion bash)"),
    ("zsh -f", "autoload compinit; compinit -uD; source <(perun completion zsh)"),
    ("zsh -f", "perun completion zsh >_perun; fpath+=(~); autoload compinit; compinit -uD"),
])
def test_tab_in_a_real_shell(plain_perun, tmp_path, shell, start):
    add(plain_perun, "before", "f 1\n")
    plain_perun.write("zebra.folded", "f 3\n")
    environment = {**plain_perun.environment, "TERM": "xterm",
                   "PATH": f"{plain_perun.binary.parent}:{os.environ['PATH']}"}
    ours, theirs = pty.openpty()
    with subprocess.Popen(["setsid", "--ctty", *shell.split()], stdin=theirs, stdout=theirs,
                          stderr=theirs, cwd=tmp_path, env=environment) as process:
        def enter(line):
            os.write(ours, f"{line}; echo fin$((6*7))\n".encode())
            shown = b""
            while b"fin42" not in shown:
                assert select.select([ours], [], [], 100)[0], shown
                shown += os.read(ours, 4096)

        try:
            enter(start)
            enter("perun dif\t--jso\tbef\tzeb\t>result")
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    expected = output_of("perun", "diff", "--json", "before", "zebra.folded", env=environment,
                         cwd=tmp_path)
    assert (tmp_path / "result").read_text() == expected
