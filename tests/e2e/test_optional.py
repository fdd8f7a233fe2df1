"""Without its optional libraries perun still works, and says what to install for the rest."""

import re
import struct

import pytest

from support import perf_data
from support.perun import BUILD, ROOT, Perun
from support.programs import build_spinner, output_of
from support.repository import Repository
from support.store import add

RAW, TRACEPOINT = 1 << 10, 2


@pytest.fixture(params=["sanitized"])
def bare(request, tmp_path):
    perun = Perun(BUILD / request.param / "bin/perun-bare", tmp_path)
    add(perun, "before", "main;f 100\n")
    return perun


def asks_for(line):
    packages = re.split(", | and ", re.search("; install (.*), and build Perun again", line)[1])
    assert {*packages} <= {*(ROOT / "contrib/deps/packages").read_text().split()}
    return packages[0]


def test_profiles_are_stored_and_compared_also_in_a_repository(bare):
    Repository(bare).commit()
    add(bare, "after", "main;f 900\n")
    worst = bare.json("diff", "before", "after")["functions"][0]
    assert (worst["name"], worst["base"], worst["target"]) == ("f", 100, 900)


@pytest.mark.parametrize("package, command", [
    ("libbpf-dev", "ktrace -- true"),
    ("libcurl4-openssl-dev", "fleet list"),
    ("libexpat1-dev", "import errors.xml"),
    ("libgit2-dev", "report rev:HEAD"),
    ("libprotobuf-c-dev", "export --format pprof -o out before"),
    ("libyaml-dev", "diff --diffkemp errors.xml before before"),
    ("libzydis-dev", "callgraph /bin/true"),
    ("libzydis-dev", "advise /bin/true"),
])
def test_a_command_names_its_package(bare, package, command):
    Repository(bare).commit()
    bare.write("errors.xml", '<?xml version="1.0"?>\n<valgrindoutput>\n')
    line = bare.refuses(*command.split(), env={"PERUN_FLEET_URL": "http://fleet.invalid"})
    assert asks_for(line) == package


def test_a_pprof_file_is_still_recognised(bare, plain_perun):
    plain_perun("export", "--format", "pprof", "-o", "a.pb.gz", "before")
    assert asks_for(bare.refuses("import", "a.pb.gz")) == "libprotobuf-c-dev"


def test_tracepoints_are_refused_and_not_read_without_their_fields(bare):
    event = bytearray(perf_data.attr())
    event[0], event[25] = TRACEPOINT, event[25] | RAW >> 8
    body = perf_data.sample(1, 0x1000)[8:] + struct.pack("<II", 4, 0)
    bare.write("a.data", perf_data.as_file([perf_data.record(9, body)], [bytes(event)]))
    assert asks_for(bare.refuses("import", "a.data")) == "libtraceevent-dev"


def test_disassembly(bare, tmp_path):
    spinner = build_spinner(tmp_path)
    main = int(re.search(r"(\w+) T main", output_of("nm", spinner))[1], 16)
    bare.write("a.data", perf_data.as_file([perf_data.load(1, spinner), perf_data.sample(2, main)]))
    assert asks_for(bare.refuses("report", "--annotate", "main", "--asm", "a.data")) == (
        "libzydis-dev")
