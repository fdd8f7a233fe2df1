"""The check of "make lint-layers" finds each kind of fault, with the project's own table."""

import subprocess
from pathlib import Path

import pytest

LINT = Path(__file__).parents[1] / "lint"
HEADERS = ["store/perun.h", "store/base/vec.h", "store/db/store.h", "store/formats/formats.h",
           "store/engine/query/value.h", "bpf/probes.h", "cli/command.h"]


def check(directory, path, text, table=LINT / "layers.txt"):
    for name, content in [*((header, "") for header in HEADERS), (path, text)]:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)
    done = subprocess.run([LINT / "layers", table, path], cwd=directory, text=True,
                          capture_output=True)
    assert done.returncode == bool(done.stderr)
    return done.stderr


@pytest.mark.parametrize("path, text", [
    ("store/views/a.c", '#include "base/vec.h"\n#include "engine/query/value.h"'),
    ("store/base/a.c", '#include "perun.h"\n#include <stdio.h>'),
    ("cli/a.c", '#include "bpf/probes.h"\n#include "db/store.h"'),
    ("store/base/child.c", "fork();"),
    ("bpf/a.c", '/* fork() */ say("system()"); on_fork(); calls->fork();'),
])
def test_what_is_allowed_passes(tmp_path, path, text):
    assert check(tmp_path, path, text) == ""


@pytest.mark.parametrize("path, text, message", [
    ("store/base/a.c", '\n#include "db/store.h"', "2: store/base may not include store/db/store.h"),
    ("store/base/a.c", '#include "../db/store.h"', "1: store/base may not include store/db/"),
    ("store/base/a.c", "#include <store/db/store.h>", "1: store/base may not include store/db/"),
    ("store/engine/query/a.h", '#include "formats/formats.h"', "1: store/engine may not include"),
    ("contrib/heap/a.c", '#include "bpf/probes.h"', "1: contrib may not include bpf/probes.h"),
    ("bpf/a.c", '#include "cli/command.h"', "1: bpf may not include cli/command.h"),
    ("store/new/a.c", "", "1: store/new has no row"),
    ("new/a.c", "", "1: new has no row"),
    ("cli/a.c", "/*\n*/ posix_spawnp(&pid);", "2: posix_spawnp() belongs in store/base/child.c"),
    ("bpf/a.c", "dwarf_begin(fd);", "1: dwarf_begin() belongs in store/symbols"),
])
def test_a_fault_is_named(tmp_path, path, text, message):
    assert check(tmp_path, path, text).startswith(f"{path}:{message}")


def test_a_table_with_a_cycle_is_refused(tmp_path):
    (tmp_path / "table").write_text("[folders]\ncli: bpf\nbpf: cli\n")
    assert "no row above it" in check(tmp_path, "cli/a.c", "", tmp_path / "table")
