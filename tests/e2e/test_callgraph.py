"""callgraph, judged by objdump and by stacks that really ran; and reconstruct."""

import gzip
import random
import re
from collections import defaultdict

import pytest

from support.workloads import SOURCES, addresses, build, output_of

# The published example: malloc_free, f3 and f2 call each other.
GRAPH = """\
toy.o: file format elf64-x86-64

INDIRECT TARGET TYPES (TYPEID [FUNC_ADDR,])
UNKNOWN 4cdaa0
a1 4cd9e0

INDIRECT CALL TYPES (TYPEID [CALL_SITE_ADDR,])
a1 4cd993

INDIRECT CALL SITES (CALLER_ADDR [CALL_SITE_ADDR,])
4cd940 4cd993

DIRECT CALL SITES (CALLER_ADDR [(CALL_SITE_ADDR, TARGET_ADDR),])
49c020 49c0ff 400000
4cdaa0 4cdab2 49c020
4cd9e0 4cda1b 4cdaa0 4cda3b 4cd940
4b0000 4b0010 4cd940

FUNCTIONS (FUNC_ENTRY_ADDR, SYM_NAME)
49c020 __interceptor_malloc
4cdaa0 malloc_free
4cd9e0 f3
4cd940 f2
4b0000 __asan_init
"""
TRACE = "ST: 49c0ff 4cdab2 4cda1b 4cd993 4cda3b 4cd993\n"


def crc_hash(sites, first, second):
    """As the simulation's description has it, bit by bit."""
    state = 0
    for index, site in enumerate(sites):
        top, crc = state >> 32 << 32, state & 0xffffffff
        if index in (first, second):
            top = (crc & 0xffff) << 48 if index == first else top | (crc & 0xffff) << 32
        for bit in range(64):
            crc = crc >> 1 ^ 0x82f63b78 * ((crc ^ site >> bit) & 1)
        state = top | crc
    return state


def reconstruct(perun, graph, traces, *numbers):
    return perun.json("reconstruct", perun.write("graph", graph), perun.write("traces", traces),
                      *numbers)


def sections(text):
    return {block.split(" (")[0]: [line.split() for line in block.splitlines()[1:]]
            for block in text.strip().split("\n\n")}


def callees(text):
    """{caller: all that its sites reach}, by name."""
    parts = sections(text)
    name = dict(parts["FUNCTIONS"])
    targets = {kind: entries for kind, *entries in parts["INDIRECT TARGET TYPES"]}
    holder = {site: entry for entry, *sites in parts["INDIRECT CALL SITES"] for site in sites}
    found = defaultdict(set)
    for entry, *pairs in parts["DIRECT CALL SITES"]:
        found[name[entry]].update(name[target] for target in pairs[1::2])
    for kind, *sites in parts["INDIRECT CALL TYPES"]:
        for site in sites:
            found[name[holder[site]]].update(name[entry] for entry in targets.get(kind, []))
    return found


def chain(perun, binary, command, *options):
    perun("record", "--with", "heap", "--exact", "--traces", "traces", *options, "--", *command)
    perun("callgraph", "-o", "graph", binary)


def test_the_published_vector(perun):
    result = reconstruct(perun, GRAPH, "other text\n" + TRACE, 16, 4, 6)
    assert result["traces"] == [{"line": 2, "depth": 5, "hash": "32410000726d1dfc",
                                 "outcome": "matched", "collisions": 0}]
    text = perun("reconstruct", "--list", "graph", "traces", 16, 4, 6).stdout
    assert re.search(r"32410000726d1dfc  matched\n(.|\n)*collisions +0\ntime ", text)


def test_depths_unknown_addresses_and_missing_calls(perun):
    traces = TRACE + "ST: 49c0ff 4cdab2 dead 4cd993\nST: beef\nST: 49c0ff 4cd993\nST: 4cd993 4b0010"
    result = reconstruct(perun, GRAPH, traces, 3, 1, 2)
    assert [(row["depth"], row["outcome"]) for row in result["traces"]] == [
        (3, "matched"), (1, "matched"), (1, "missing"), (0, "matched")]
    assert (result["cut"], result["skipped"]) == (2, 1)
    assert int(result["traces"][0]["hash"], 16) == crc_hash([0x4cdab2, 0x4cda1b, 0x4cd993], 1, 2)


def test_a_collision_is_reported(perun):
    twin = 0x1000 ^ 0x105ec76f1  # the CRC's polynomial
    assert crc_hash([twin], 4, 6) == crc_hash([0x1000], 4, 6)
    graph = f"DIRECT CALL SITES\n10 11 5\n20 1000 10 {twin:x} 10\n\nFUNCTIONS\n10 a\n20 b\n"
    result = reconstruct(perun, graph, "ST: 11 1000\n", 16, 4, 6)
    assert (result["matched"], result["ambiguous"], result["collisions"]) == (0, 1, 1)


@pytest.mark.parametrize("depths", [(6, 2, 4), (6, 0, 1), (5, 4, 5), (4, 7, 9)])
def test_random_graphs(perun, depths):
    """Sites are in several lists at once, and each stack must still be found once."""
    chance = random.Random(sum(depths))
    entries = range(0x1000, 0x9000, 0x1000)
    sites = [entry + 5 * number for entry in entries for number in (1, 2, 3)]
    direct = {site: chance.choice(entries) for site in sites}
    types = {kind: (chance.sample(entries, 3), chance.sample(sites, 4)) for kind in (7, 8, 9)}
    callers = {entry: [site for site in sites if direct[site] == entry or
                       any(entry in to and site in by for to, by in types.values())]
               for entry in entries}

    def rows(header, lists):
        return "\n".join([header, *(" ".join(map("{:x}".format, row)) for row in lists), "", ""])

    graph = (rows("FUNCTIONS", [[entry, entry] for entry in entries]) +
             rows("DIRECT CALL SITES", [[site & ~0xfff, site, direct[site]] for site in sites]) +
             rows("INDIRECT TARGET TYPES", [[kind, *to] for kind, (to, _) in types.items()]) +
             rows("INDIRECT CALL TYPES", [[kind, *by] for kind, (_, by) in types.items()]))
    traces = [[chance.choice(sites)] for _ in range(60)]
    for trace in traces:
        for _ in range(chance.randrange(9)):
            trace += chance.sample(callers[trace[-1] & ~0xfff], 1) \
                if callers[trace[-1] & ~0xfff] else []
    text = "".join(f"ST: {' '.join(map('{:x}'.format, trace))}\n" for trace in traces)
    result = reconstruct(perun, graph, text, *depths)
    assert result["matched"] == len(traces)
    assert [int(row["hash"], 16) for row in result["traces"]] == [
        crc_hash(trace[1:depths[0] + 1], *depths[1:]) for trace in traces]


def test_a_search_is_bounded(perun):
    graph = "DIRECT CALL SITES\n10 11 10 12 10 13 10\n\nFUNCTIONS\n10 a\n"
    result = reconstruct(perun, graph, "ST: 11 12 13\n", "--max-steps", 1000, 1024, 1000, 1001)
    assert result["given_up"] == 1 and result["steps"] < 1100


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", " \r\n").encode("utf-8-sig"),
    lambda text: gzip.compress(text.replace("\n", "\n\n").encode()),
    lambda text: "# c\n" + text.replace("\n\n", "\n").replace(" 4", "\t0x4")])
def test_files_as_people_save_them(perun, change):
    assert reconstruct(perun, change(GRAPH), change(TRACE), 16, 4, 6)["matched"] == 1


@pytest.mark.parametrize("old, new, message", [
    ("a1 4cd993", "a1 4cd99x", "line 8: '4cd99x' is no hexadecimal"),
    ("4cda3b 4cd940", "4cda3b", "line 16: site 4cda3b has no target"),
    ("4cd9e0 f3", "4cd9e0", "line 22: function 4cd9e0 needs a name"),
    ("49c0ff", "1" * 17, "line 14: '11111111111111111' is no hexadecimal"),
    ("INDIRECT CALL SITES", "FUNCTIONS", "line 19: there is a second section FUNCTIONS"),
    (GRAPH[GRAPH.index("FUNCTIONS"):], "", "line 18: it ends without a section FUNCTIONS")])
def test_a_malformed_graph_is_refused_with_its_line(perun, old, new, message):
    perun.write("traces", TRACE)
    perun.write("graph", GRAPH.replace(old, new))
    assert f"graph: {message}" in perun.refuses("reconstruct", "graph", "traces", 16, 4, 6)


def test_rows_below_a_mistyped_name_are_reported(perun):
    perun.write("graph", GRAPH.replace("INDIRECT TARGET", "INDIRECT\xa0TARGET"))
    done = perun("reconstruct", "graph", perun.write("traces", TRACE), 16, 4, 6)
    assert "graph: line 4: 2 rows are in no known section" in done.stderr


def test_other_refusals(perun):
    perun.write("graph", GRAPH)
    for traces, numbers, message in [
            ("\nST: 49c0ff z\n", (16, 4, 6), "traces: line 2: 'z'"), ("", (16, 4, 6), "'ST:'"),
            ("ST: 1\n", (16, 4, 6), "same binary"), (TRACE, (0, 4, 6), "DEPTH is"),
            (TRACE, (16, 4, 4), "P2 is a number from 5")]:
        perun.write("traces", traces)
        assert message in perun.refuses("reconstruct", "graph", "traces", *numbers)
    assert "no ELF file" in perun.refuses("callgraph", "graph")
    assert "No such file" in perun.refuses("callgraph", "absent")
    arm = bytearray(build(perun.directory / "o", "dispatch.c", "-c").read_bytes())
    arm[18] = 183  # e_machine
    assert "only x86" in perun.refuses("callgraph", perun.write("arm", bytes(arm)))
    output_of("objcopy", "--only-keep-debug", build(perun.directory / "p", "dispatch.c"))
    assert "debug file" in perun.refuses("callgraph", "p")


def test_calls_are_those_that_objdump_shows(perun):
    program = build(perun.directory / "dispatch", "dispatch.c", "-O2", "-static")
    parts = sections(perun("callgraph", program).stdout)
    pairs = {pair for _, *row in parts["DIRECT CALL SITES"] for pair in zip(row[::2], row[1::2])}
    indirect = {site for _, *sites in parts["INDIRECT CALL SITES"] for site in sites}
    entries = {entry for entry, _ in parts["FUNCTIONS"]}
    listing = output_of("objdump", "-d", "--insn-width=16", program)
    calls = [(f"{int(at, 16) + len(code.split()):x}", target) for at, code, target
             in re.findall(r"^ +(\w+):\t(.*)\t(?:\w+ )?call +(\S+)", listing, re.M)]
    assert {site for site, target in calls if target[0] == "*"} <= indirect
    direct = {call for call in calls if call[1] in entries}
    assert len(direct) > 3000 and direct <= pairs
    assert {site for site, _ in pairs} | indirect <= {site for site, _ in calls}


@pytest.mark.parametrize("flags", ["-pie", "-no-pie -fno-pie", "-fno-plt", "-fcf-protection"])
def test_tail_calls_and_pointers(perun, flags):
    program = build(perun.directory / "dispatch", "dispatch.c", "-O2", *flags.split())
    found = callees(perun("callgraph", program).stdout)
    assert found["by_number"] == {"jumper", "grab"}
    assert found["grab"] == {"malloc@got" if flags == "-fno-plt" else "malloc@plt"}
    assert {"by_number", "by_text"} <= found["call_text"] & found["choose"]
    assert not {"grab", "jumper", "choose"} & found["call_text"]
    assert found["main"] - {"choose.cold"} == {"choose"}


def build_bare(perun, compiler, *flags):
    """dispatch.c without the C library, which few machines have for 32 bits."""
    perun.write("stdlib.h", "typedef __SIZE_TYPE__ size_t; void *malloc(size_t);")
    if "-c" not in flags:
        stub = perun.write("stub.c", "void *malloc(__SIZE_TYPE__ size) { return 0; }")
        output_of("gcc", "-m32", "-shared", "-nostdlib", "-o", stub.with_suffix(".so"), stub)
        flags = (*flags, "-nostdlib", "-Wl,-e,main", stub.with_suffix(".so"))
    output_of(compiler, "-O2", "-I", perun.directory, "-o", perun.directory / "bare",
              SOURCES / "dispatch.c", *flags, cwd=perun.directory)
    return perun.directory / "bare"


@pytest.mark.parametrize("flags, malloc", [
    ("-c", "malloc"), ("-c -fno-pie -ffunction-sections", "malloc"),
    ("-c -fPIC -fno-plt", "malloc"), ("-c -m32", "malloc"), ("-c -m32 -fno-pie", "malloc"),
    ("-m32 -pie", "malloc@plt"), ("-m32 -no-pie -fno-pie", "malloc@plt"),
    ("-m32 -fno-plt", "malloc@got")])
def test_object_files_and_32_bit_code(perun, flags, malloc):
    done = perun("callgraph", build_bare(perun, "gcc", *flags.split()))
    assert "warning" not in done.stderr
    found = {caller: {name for name in names if "get_pc_thunk" not in name}
             for caller, names in callees(done.stdout).items()}
    assert found["by_number"] == {"jumper", "grab"}
    assert found["grab"] == {malloc}
    assert {"by_number", "by_text"} <= found["call_text"] & found["choose"]
    assert "-c" in flags or not {"grab", "jumper", "choose"} & found["call_text"]
    assert found["main"] - {"choose.cold"} == {"choose"}


@pytest.mark.parametrize("flags", ["-c", "-c -ffunction-sections", "-c -m32", "-m32 stub.c"])
def test_clang_narrows_those_too(perun, flags):
    file = build_bare(perun, "clang-22", "-fexperimental-call-graph-section", *flags.split())
    found = callees(perun("callgraph", file).stdout)
    assert found["call_text"] & {"by_number", "by_text"} == {"by_text"}
    assert "call_number" not in found["main"]


def test_clang_narrows_indirect_calls(plain_perun):
    program = plain_perun.directory / "dispatch"
    output_of("clang-22", "-O2", "-fexperimental-call-graph-section", "-o", program,
              SOURCES / "dispatch.c")
    both = {"by_number", "by_text"}
    narrow = callees(plain_perun("callgraph", program).stdout)
    assert narrow["call_text"] & both == {"by_text"}
    assert narrow["call_number"] & both == narrow["choose"] & both == {"by_number"}
    assert both <= callees(plain_perun("callgraph", "--no-types", program).stdout)["call_text"]
    chain(plain_perun, program, [program])
    assert plain_perun.json("reconstruct", "graph", "traces", 16, 2, 4)["matched"] == 5

    cut = plain_perun.write("cut", bytes(7))
    output_of("objcopy", "--update-section", f".llvm.callgraph={cut}", program)
    assert "offset 0 of .llvm.callgraph" in plain_perun.refuses("callgraph", program)


@pytest.mark.parametrize("flags", ["-pie", "-no-pie -fno-pie"])
def test_the_whole_chain_on_a_stripped_program(plain_perun, flags):
    program = build(plain_perun.directory / "dispatch", "dispatch.c", "-O2", *flags.split())
    symbols = addresses(program)
    output_of("strip", program)
    chain(plain_perun, program, [program])
    result = plain_perun.json("reconstruct", "graph", "traces", 16, 2, 4)
    assert sorted(row["depth"] for row in result["traces"]) == [2, 2, 3, 4, 4]
    assert result["matched"] == 5
    assert f"sub_{symbols['jumper']:x}" in (plain_perun.directory / "graph").read_text()


def test_the_whole_chain_on_sqlite(plain_perun):
    library = re.search(r"=> (\S*libsqlite3\S*)", output_of("ldd", "/usr/bin/sqlite3"))[1]
    sql = "CREATE TABLE t (a PRIMARY KEY); INSERT INTO t VALUES (1), ('b'); SELECT max(a) FROM t"
    chain(plain_perun, library, ["/usr/bin/sqlite3", ":memory:", sql], "--traces-in", "libsqlite3*")
    whole = plain_perun.json("reconstruct", "--max-steps", 1, "graph", "traces", 1024, 4, 6)
    assert len(whole["traces"]) > 100 and max(row["depth"] for row in whole["traces"]) > 15
    assert whole["missing"] == whole["cut"] == whole["skipped"] == 0
    inner = plain_perun.json("reconstruct", "graph", "traces", 4, 1, 2)
    assert inner["matched"] + inner["ambiguous"] == len(inner["traces"])
    assert inner["matched"] > 0.9 * len(inner["traces"])
