"""Runs each libFuzzer target briefly. FUZZ_SECONDS=60 makes that a real search."""

import gzip
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from support import chrome, diffkemp, gecko, itt, llvm
from support import jitdump, ledger, memory_tools, perf_data, pprof, upstream
from support.perun import BUILD
from support.programs import SPINNER, build_spinner, output_of, record_spinner
from support.workloads import build

FOLDED = "# comment\nmain;a b;c 12\r\nmain;a 0.5\n#<Class>;x 1e3\n 4\n"
SCRIPT = """\
# hostname : box
my app 10/11 [001] 5.000100: 250 cpu-clock:u:
\t11a4 clamp+0x24 (inlined)
  util.h:14
\t11a4 f(int)+0x24 (/opt/app (deleted))

app 10/10 [000] 5.000200: PERF_RECORD_LOST lost 3
app 10/10 [000] 5.000300: 7 cycles:ppp:      7fa68b1f2d84 start+0x4 (/lib/ld.so)
"""
STAT = [
    " Performance counter stats for 'a' (2 runs):\nS0 2 1.204,50 msec task-clock # 1 x (50,00%)\n"
    " a b-7 <not counted> cycles\n 0,16 +- 0,01 seconds time elapsed ( +- 1,72% )\n",
    "#  time counts unit events\n 0.100000000 CPU0 5\u202f200 faults /\n",
    "# started on\n 0.100000000,a-7,2,11,msec,cpu/a=1,b/,2,33%,211,100,00,,\n7;;a;5;9.00\n",
    '{"interval" : 0.1, "cpu" : "0", "counter-value" : "2,5", "event" : "a", "variance" : 0,1}\n',
]
CALLGRIND = """\
creator: callgrind-3
pid: 7
positions: instr line
event: S = A + 2 * B : sum
events: A B
ob=(1) app
fl=(1) a.c
fn=(1) main
0x10 3 5 1
cfn=(2) f'main
calls=2 +4 9
+1 * 30 2
fn=(2)
+4 +6 10 -1
cfn=(3) f'2
calls=1 * *
* * 20
fn=(3)
fi=(2) b.h
* 1 20 3
jcnd=1/2 * *
* *
cfn=(2)
calls=1 * *
* * 9
totals: 35 3
"""
CACHEGRIND = "desc: LL cache: 8 B\ncmd: a\nevents: A B\nfl=a.c\nfn=f\n1 2 .\n2 -1 3\nsummary: 1 3\n"
QUERIES = [
    'stacks | where under("p*", /c$/i) and not leaf in ("a") | group by caller | sum size, p9 size',
    "samples | group by bucket(time, 2ns) as t, thread | where count() > 0 | select t, max(stack)",
    "events | select *, x * -2 as y, coalesce(x, 1) | sort y desc, fields | distinct | skip 1",
    'functions | join b (edges | select callee as name, size) as c on name | sum c.size, self',
    'diff_stacks("b") | where calls("main", "*") or percent < 1.5k | select frame(-2), `base`',
    "snapshots | select round(value / mean(value), 1), if(depth % 2 = 0, root, null) | take 2",
    'time > 1ms || cpu-clock >= 0x10 && thread ~ "m" # c', "runs | select label.host", "lines",
]
PART = """\
perun-part 1
source valgrind
command a%20b
batch 1
process 2 app
metric 0 instructions count sum
metric 1 heap_peak bytes peak
survey loops
object 1 /bin/true %
function 1 1 2000 0
region 2 r
thread 1 2 app
context 2 1 1
cost 2 0 5 1 6
code 1 2000 0 0102 0 5
snapshot 9 1 2 6
block 1 0 1000 0 90f20f58c075f9
block 2 0 1001 0 f20f58c075f9
visit 2 0 1 1
visit 2 1 2 1
visit 2 2 2 9
ending exit 0
end
"""
CALL_GRAPH = ("INDIRECT TARGET TYPES\nUNKNOWN 10\n7 20\n\nINDIRECT CALL TYPES\n7 22\n\n"
              "INDIRECT CALL SITES\n20 22\n\nDIRECT CALL SITES\n10 11 5\n20 21 10\n\n"
              "FUNCTIONS\n10 malloc\n20 f\n\nST: 11 21 22 22 22 22\n")
KALLSYMS = "ffffffff81000000 T _text\nffffffff81000040 t _Z1fv\nffffffffc0000000 t read\t[ext4]\n"


def recordings(directory):
    return [record_spinner(directory, f"{i}.data", "-F", "999", *options, count=10**6).read_bytes()
            for i, options in enumerate([["-g"], ["-g", "-z"], ["-e", "page-faults:u"],
                                         ["--call-graph", "dwarf,256"]])]


def tracepoint_recording():
    fields = [("unsigned short common_type", 0, 2), ("char prev_comm[8]", 8, 8),
              ("__data_loc char[] path", 16, 4), ("pid_t next_pid", 20, 4), ("u16 ports[2]", 24, 4)]
    lines = [f"\tfield:{name};\toffset:{at};\tsize:{size};\tsigned:0;\n"
             for name, at, size in fields]
    text = (f"name: sched_switch\nID: 7\nformat:\n{lines[0]}\n{''.join(lines[1:])}\n"
            'print fmt: ""\n')
    tracepoint, with_raw = 2, 1 << 10
    attr = bytearray(perf_data.attr(7))
    struct.pack_into("<I", attr, 0, tracepoint)
    struct.pack_into("<Q", attr, 24, struct.unpack_from("<Q", attr, 24)[0] | with_raw)
    raw = struct.pack("<IQ8sHHiHH8s", 36, 7, b"app", 28, 3, perf_data.PID, 1, 2, b"/a")
    samples = [perf_data.record(9, perf_data.sample(time, 1)[8:] + raw) for time in (1, 2)]
    return perf_data.as_file(samples, [bytes(attr)], {1: perf_data.tracing_data("sched", text)})


def line_tables(directory):
    for version in "45":
        output_of("gcc", f"-gdwarf-{version}", "-o", version, "spinner.c",
                  cwd=build_spinner(directory).parent)
        output_of("objcopy", "--dump-section", ".debug_line=lines", version, cwd=directory)
        yield (directory / "lines").read_bytes()


def unwind_tables(directory):
    build(directory / "paths", "paths.c", "-O2", "-fomit-frame-pointer")
    output_of("objcopy", "-Obinary", "-j.eh_frame_hdr", "-j.eh_frame", "paths", cwd=directory)
    return [(directory / "paths").read_bytes()]


def chunks(directory):
    (directory / "planes").write_bytes(bytes(range(20)))
    output_of("zstd", "--no-check", "planes", cwd=directory)
    return [struct.pack("<HBBQQQ", 9, 1, 2, 5, 6, 7) + (directory / "planes.zst").read_bytes()]


# A target's name, and what makes its seeds in a directory.
SEEDS = {
    "cachegrind": lambda _: [CACHEGRIND],
    "call_elf": lambda directory: [
        build(directory / "dispatch", "dispatch.c", "-O2", flag).read_bytes()
        for flag in ("-s", "-c")],
    "call_graph": lambda _: [CALL_GRAPH],
    "callgrind": lambda _: [CALLGRIND, CALLGRIND + CALLGRIND + "\n"],
    "chrome": lambda _: chrome.seeds(),
    "chunk": chunks,
    "definitions": lambda _: [SPINNER, 'A::A() : b{1} { /* } */ c("}");\n#if 1\n{\n#else\n{\n}}'],
    "dhat": lambda _: [memory_tools.DHAT],
    "diffkemp": lambda _: [diffkemp.FUNCTIONS, diffkemp.SYSCTL],
    "eh_frame": unwind_tables,
    "elf": lambda directory: [build_spinner(directory).read_bytes()],
    "figures": lambda _: ["# c\nspeed=1.5e3 ops/s higher\r\nsize = 7 lower exact\n"],
    "fleet": lambda _: [
        "web*,kernel=6.1,a\\,b!=c,age<7d,date>=2026-03-01T14:30",
        "# a\nhttps://u:p@h:1/ http://h\n",
        bytes(24) + b"\1n" + bytes(56) + b"\10" + bytes(8) + b"\1\1k\1\1v" + bytes(5)
        + b"\1\1m" * 3 + (b"\1" + bytes(8)) * 9],
    "folded": lambda _: [FOLDED, FOLDED.encode("utf-16"), gzip.compress(FOLDED.encode(), mtime=0)],
    "gecko": lambda _: gecko.seeds(),
    "heap": lambda _: [ledger.crafted(2, [(0, 2), (2, 3), (3, 1)], [ledger.stack_hash([2, 3, 1])],
                                      exact=exact) for exact in (False, True)],
    "itt": lambda _: [itt.seed()],
    "jit": lambda _: ["1000 10 a b\n", jitdump.dump(
        jitdump.lines(1, 64, (0, 1, b"a.js")), jitdump.load(1, 1, 64, "f a.js:1:2", b"\xc3"),
        jitdump.move(2, 1, 64, 128, 1))],
    "kallsyms": lambda _: [KALLSYMS],
    "line_table": line_tables,
    "linear_model": lambda _: ["# c\r\nbias -1.5\nsize 2e-1 3 0.5 # d\n\nheat 1 0 1"],
    "list_file": lambda _: ["\ufeff# a\r\nf* # b\n\n odd\\# \\[1]\n", " operator[]*?\\ ",
                            "a\nb\n".encode("utf-16"), gzip.compress(b"f\n", mtime=0)],
    "llvm": llvm.tallies,
    "massif": lambda _: [memory_tools.MASSIF],
    "memcheck": lambda _: [memory_tools.MEMCHECK],
    "part": lambda _: [PART],
    "patch": lambda _: [
        "diff --git c d\nrename from c\nrename to d\n"
        'diff --git a b\n--- "a\\303\\t.c"\n+++ b c.c\t\n@@ -1,7 +1,8 @@\n'
        "-#define A \\\n 1\n int f(int a)\n {\n+for (;a < 9;) if (a) g(malloc(1)); else\n"
        " g(a);\n-if (a) return 2;\n while (a) {}\n }\n+void g() {}\n\\ No newline\n"],
    "perf_data": lambda directory: [*recordings(directory), tracepoint_recording()],
    "perf_script": lambda _: [SCRIPT, "app 7 cycles:\n\t1 f (/a)\n"],
    "perf_stat": lambda _: STAT,
    "policy": lambda _: ["threshold = 5% # c\r\nignore-metric = a*\n[function m*]\nunclear=fail\n"
                         "[metric 'b']\nmin-share = 0.5\n"],
    "pprof": lambda _: pprof.seeds(),
    "probe_requests": lambda _: ["# a\nfentry:vfs_*@ext4 # b\r\nuprobe:/a:f::g\nusdt:a:b:c\n"
                                 "tracepoint:a:b\ninline:f\ninline:a:f\n"],
    "properties": lambda _: [
        'a: always (enter("request") ->  # b\n eventually[0,2ns] exit(/^r/) unless next heap > 1B)',
        'per field.x, thread: once[1ns,inf] name like "r*" <-> duration < 1s since previously true',
        'AG (fn("main") -> A[total.size > 5% U not EX under("parse")] or depth * 2 == self)',
        'p99(duration("r*")) < 2 * baseline(max(duration("r*"))) and rate(event("*")) > 1/s',
        'total.cpu-clock("parse") - total > -1ms or count(field.x == "main" and cpu ~ /a/) != 1'],
    "query": lambda _: QUERIES,
    "stored_run": lambda _: [bytes([chunk, 1, 0, 1]) for chunk in range(50)],
    "trace_format": lambda _: [
        f"name: a\nID: 7\nformat:\n\tfield:u16 common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
        f"\tfield:{field};\toffset:8;\tsize:4;\tsigned:1;\n\nprint fmt: x\n" for field in (
            "u16 ports[\n2]", "__data_loc char[] path", "u8 to[sizeof(struct a) + 1]",
            'const char __attribute__((tag("user"))) * name')],
    "unwind": lambda directory: [build(directory / "frames", "frames.c", "-O2").read_bytes()],
    "upstream": lambda _: upstream.seeds(),
    "upstream_index": lambda _: [upstream.index([(1, upstream.COMMIT, "a.perf")] * 2, strings)
                                 for strings in (0, 5, 6)],
    "upstream_manifest": lambda _: [upstream.MANIFEST, 'a;Exit;b\n"x\ny";1;2\n'],
}


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("*.c")))
def test_fuzzer(name, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(SEEDS[name](tmp_path)):
        (corpus / str(number)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
    seconds = os.environ.get("FUZZ_SECONDS")
    budget = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=1000"]
    done = subprocess.run(
        [BUILD / "fuzz/fuzzers" / name, "-timeout=60", *budget, corpus], cwd=tmp_path,
        env={"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]},
        capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, f"the input is in {tmp_path}\n{done.stderr[-6000:]}"
    assert re.search(r"Done \d+ runs", done.stderr)
