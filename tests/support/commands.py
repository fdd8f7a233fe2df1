"""A small case of every command that reads or writes profiles, for sweeps of faults."""

import gzip
import shutil
import subprocess

from fuzz.test_fuzzers import FOLDED, SEEDS
from support import diffkemp
from support.perun import ROOT
from support.programs import record_spinner
from support.repository import Repository
from support.samples import random_samples, script_text
from support.store import add

READ = ("cachegrind callgrind chrome dhat folded gecko heap itt massif memcheck part perf_script "
        "perf_stat pprof upstream").split()
SOURCE = "int f(int n)\n{\n\treturn n;\n}\n"


def importing(name):
    def prepare(perun):
        seeds = SEEDS[name](perun.directory)
        paths = [perun.write(f"input{i}", seed) for i, seed in enumerate(seeds)]
        good = [path for path in paths if not perun("import", path, status=None).returncode]
        return ["import", *good]
    return prepare


def recording(*options):
    return lambda perun: ["import", record_spinner(perun.directory, "perf.data", *options)]


def import_manifest(perun):
    perun.write("a.folded", FOLDED)
    return ["import", "--format", "upstream",
            perun.write("list.csv", "#File,Exit_code,time|lower_is_better|s\na.folded,0,1.5\n")]


def annotate(perun):
    perun("import", "--name", "app", record_spinner(perun.directory, "perf.data", "-g"))
    hottest = perun.json("report", "app")["functions"][0]["name"]
    return ["report", "--annotate", hottest, "--asm", "app"]


def import_zstd(perun):
    packed = subprocess.run(["zstd"], input=gzip.compress(FOLDED.encode()), capture_output=True)
    return ["import", perun.write("twice", packed.stdout)]


def import_store(perun):
    perun.store.rename(perun.directory / "other.db")
    return ["import", "other.db"]


def import_mangled(perun):
    jit = "app 7/7 1.0: 1 cycles:\n\t1 _ZNSt6vectorIiSaIiEE9push_backERKi (/a)\n"
    return ["import", perun.write("mangled", jit)]


def in_history(*args):
    def prepare(perun):
        repository = Repository(perun)
        for commit in range(3):
            body = "\tfor (int i = 0; i < n; i++) g();\n" * commit
            repository.commit(files={"a.c": SOURCE.replace("\t", body + "\t")})
            add(perun, "app", f"main;f {1000 + 5000 * commit}\nmain;g 1000\n")
        return args
    return prepare


def between_files(*args):
    def prepare(perun):
        for seed, name in enumerate(("a.txt", "b.txt")):
            perun.write(name, script_text(random_samples(seed, 40)))
        perun.write("semantic.yaml", diffkemp.FUNCTIONS)
        perun.write(".perun.conf", "threshold = 5%\n[function w*]\nunclear = fail\n")
        return [*args, "a.txt", "b.txt"]
    return prepare


def plainly(*args):
    return lambda perun: args


CASES = {
    **{f"import {name}": importing(name) for name in READ},
    "import perf-data": recording("-g"),
    "import perf-data dwarf": recording("-z", "-F", "300", "--call-graph", "dwarf,1024"),
    "import manifest": import_manifest,
    "import zstd": import_zstd,
    "import store": import_store,
    "import mangled": import_mangled,
    **{f"export {name}": plainly("export", "--format", name, "-o", "out.data", "mixed")
       for name in "folded svg gecko pprof callgrind chrome csv".split()},
    **{f"export {name} diff": between_files("export", "--format", name)
       for name in "folded svg callgrind csv".split()},
    "export gzip": plainly("export", "--format", "gecko", "-o", "out.gz", "sampled"),
    "report": plainly("report", "sampled"),
    "report json": plainly("report", "--json", "merged"),
    "report tree": plainly("report", "--top-down", "--inline", "--hide", "x*", "exact"),
    "report annotate": annotate,
    "report latency": plainly("report", "--latency", "mixed"),
    "report html": plainly("report", "--html", "out.html", "mixed"),
    "diff": plainly("diff", "run:1", "run:2"),
    "diff stacks": between_files("diff", "--stacks", "--json"),
    "diff html": in_history("diff", "--html", "out.html", "app@HEAD~2", "app@HEAD"),
    "query": plainly("query", "mixed", 'events | where name ~ /a|e/ | group by fields | count'),
    "query join": plainly("query", "heap", "functions | join exact (functions) on name"),
    "sql": plainly("sql", "SELECT run, stack, x'00ff', 1.5 FROM stacks ORDER BY 2 LIMIT 9"),
    "sql write": plainly("sql", "--write", "UPDATE run SET name = 'new' WHERE id = 12"),
    "verify": plainly("verify", "mixed", 'always (enter("*") -> eventually[0,1ns] exit(/^r/))'),
    "verify tree": plainly("verify", "--json", "exact", 'AG (fn("main") -> EX depth > 9)'),
    "explain": in_history("explain", "app@HEAD~2", "app@HEAD"),
    "explain semantic": between_files("explain", "--json", "--diffkemp", "semantic.yaml"),
    "predict": in_history("predict", "HEAD~1..HEAD"),
    "check": between_files("check", "--junit", "out.xml"),
    "check history": in_history("check", "HEAD~1", "HEAD"),
    "log": in_history("log", "app"),
    "list": plainly("list"),
    "list json": plainly("list", "--json"),
    "loops": plainly("loops", "survey"),
    "paths": plainly("paths", "paths"),
    "merge": plainly("merge", "--name", "both", "exact", "heap"),
    "rm": plainly("rm", "exact", "heap"),
    "fsck": plainly("fsck"),
    "fsck rescue": plainly("fsck", "--rescue", "out.db"),
}


def prepared(perun, case):
    """Fill the store and the directory for a case, and give its command."""
    if not case.startswith("import") or case == "import store":
        shutil.copy(ROOT / "tests/compatibility/format-1.db", perun.store)
    return CASES[case](perun)
