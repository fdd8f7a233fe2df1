"""Input at a limit of docs/limits.md works, and more is refused, in bounded time and memory."""

import json
import resource
from collections import namedtuple

import pytest

from support import chrome, diffkemp, gecko, memory_tools, perf_data, pprof, upstream
from support.faults import THOROUGH
from support.perun import ROOT

MIB = 2**20
# `make(perun, n)` gives a command. Only "make check-faults" tries those that are `slow`.
Limit = namedtuple("Limit", "size make slow mebibytes", defaults=(False, 1024))


def capped(mebibytes=1024):
    def set_limits():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60 if THOROUGH else 20,) * 2)
    return {"preexec_fn": set_limits}


def numbered(pattern, count, between=""):
    return between.join(pattern.format(i) for i in range(count))


def importing(content, *options):
    return lambda perun, n: ["import", *options, perun.write("input", content(n))]


def asking(command, text):
    """A query or a property, of a profile of one stack."""
    def make(perun, n):
        profile, path = perun.write("a.folded", "f 1\n"), perun.write("text", text(n))
        if command == "verify":
            return ["verify", "--properties", path, profile]
        return ["query", "--json", profile, "-"]
    return make


def padded(start, end, size, filler="a"):
    return start + filler * (size - len(start) - len(end)) + end


def deep_stack(depth, pattern="f{}"):
    return numbered(pattern, depth, ";") + " 1\n"


def many_metrics(count):
    return bytes(pprof.Crafted(*(f"m{i}/count" for i in range(count))).sample("fg", *[1] * count))


def with_comments(count):
    crafted = pprof.Crafted("m/count").sample("f", 1)
    return bytes(crafted.add(pprof.COMMENT, [crafted.text(f"c{i}") for i in range(count)]))


def with_inlined(count):
    crafted = pprof.Crafted("m/count")
    return bytes(crafted.sample([crafted.location(*[("f",)] * count)], 1))


def massif_tree(depth):
    frames = "".join(f"\n{' ' * i}n{int(i < depth)}: 8 0x1: f (a:1)" for i in range(1, depth + 1))
    return memory_tools.HEADER + memory_tools.snapshot(0, 0, 8, "peak\nn1: 8 (heap)" + frames)


def in_gecko(member):
    return f'{json.dumps(gecko.raw())[:-1]}, "more": {member}}}'


def kperf(**more):
    return json.dumps(upstream.kperf({"app;f": [1]}, **more))


def manifest(rows=1, statistics=0, cell=""):
    def make(perun):
        perun.write("a", "f 1\n")
        heading = "#File,Exit_code,note" + numbered(",s{}|lower_is_better", statistics)
        row = f"\na,0,x{cell}" + ",1" * statistics
        return ["import", perun.write("list.csv", heading + row * rows)]
    return make


def findings(more):
    def make(perun, n):
        profile = perun.write("a.folded", "f 1\n")
        path = perun.write("findings.yaml", diffkemp.FUNCTIONS + more(n))
        return ["diff", "--diffkemp", path, profile, profile]
    return make


def rules(perun, count):
    perun.write(".perun.conf", numbered("ignore-function = g{}*\n", count))
    return ["check", *[perun.write("a.folded", numbered("f{} 1000\n", 50))] * 2]


def joined(perun, rows):
    sides = [perun.write(name, numbered("f{} 1\n", count))
             for name, count in (("a", 10_000), ("b", -(-rows // 10_000)))]
    return ["query", sides[0], f'functions | select self | join "{sides[1]}" '
            "(functions | select self) on self | count"]


def trace_depth(perun, depth):
    graph = "DIRECT CALL SITES\n20 21 10\n\nFUNCTIONS\n10 malloc\n20 f\n"
    return ["reconstruct", perun.write("graph", graph), perun.write("traces", "ST: 21\n"),
            depth, 1, 2]


LIMITS = {
    "frames of a stack": Limit(100_000, importing(deep_stack)),
    "metrics of a run": Limit(4096, importing(many_metrics)),
    "total of a metric": Limit(2**63 - 1, importing(lambda n: f"f {n - 1}\ng 1\n")),
    "figures of a run": Limit(1000, lambda perun, n: [
        "import", *(f"--figure=x{i}=1 s lower" for i in range(n)), perun.write("input", "f 1\n")]),
    "a line": Limit(64 * MIB, importing(lambda n: "f 1\n" + padded("", " 1", n) + "\n"), True),
    "nesting of JSON": Limit(200, importing(lambda n: in_gecko("[" * (n - 1) + "]" * (n - 1)))),
    "a string of JSON": Limit(64 * MIB, importing(lambda n: in_gecko(f'"{"a" * n}"')), True),
    "nesting of slices": Limit(100_000, importing(lambda n: json.dumps(
        [chrome.event("X", "f", i, 2 * (n - i)) for i in range(n)])), True),
    "events of perf.data": Limit(4088, importing(lambda n: perf_data.as_file(
        [perf_data.sample(1, 1)], [perf_data.attr(i + 1) for i in range(n)]))),
    "events of Callgrind": Limit(256, importing(
        lambda n: f"events: {numbered('E{}', n, ' ')}\nfn=f\n1{' 1' * n}\n")),
    "frames of Massif": Limit(2000, importing(massif_tree)),
    "frames of a pprof location": Limit(1024, importing(with_inlined)),
    "comments of pprof": Limit(16_384, importing(with_comments)),
    "a sample or string of pprof": Limit(16 * MIB, importing(
        lambda n: bytes(pprof.Crafted("m/count").sample(["a" * n], 1))), True),
    "repeats of upstream Perun": Limit(1000, importing(lambda n: kperf(repeat=n))),
    "statistics of upstream Perun": Limit(1000, importing(lambda n: kperf(
        stats=[{"name": f"s{i}", "value": [1]} for i in range(n)]))),
    "rows of a manifest": Limit(100_000, lambda perun, n: manifest(rows=n)(perun), True, 2048),
    "a row of a manifest": Limit(MIB, lambda perun, n: manifest(cell="a" * (n - 5))(perun)),
    "a file of DiffKemp": Limit(256 * MIB, findings(
        lambda n: (("#" * 1023 + "\n") * 2**18)[len(diffkemp.FUNCTIONS) - n:]), True),
    "nesting of DiffKemp": Limit(32, findings(lambda n: "x: " + "[" * (n - 1) + "]" * (n - 1))),
    "anchors of DiffKemp": Limit(20_000, findings(
        lambda n: "x:\n" + numbered("- &a{} 1\n", n - 1)), True),
    "text of a query": Limit(MIB, asking("query", lambda n: padded("functions #", "", n))),
    "stages of a query": Limit(200, asking("query", lambda n: "functions" + " | take 1" * n)),
    "nesting of a query": Limit(200, asking(
        "query", lambda n: f"functions | select {'(' * (n - 1)}1{')' * (n - 1)}")),
    "columns of a stage": Limit(1000, asking(
        "query", lambda n: "functions | select " + numbered("1 as c{}", n, ", "))),
    "columns of a table": Limit(64, lambda perun, n: [
        "query", perun.write("a", "f 1\n"), "functions | select " + numbered("1 as c{}", n, ", ")]),
    "rows of a join": Limit(50_000_000, joined, True, 2048),
    "properties": Limit(1000, asking("verify", lambda n: numbered("total < 2{}\n", n))),
    "terms of a property": Limit(1000, asking(
        "verify", lambda n: "not " * (1 + n % 2) + " or ".join(["true"] * (n // 2 - 1)))),
    "nesting of a property": Limit(200, asking(
        "verify", lambda n: f"{'(' * (n - 1)}true{')' * (n - 1)}")),
    "rules of a check": Limit(10_000, rules),
    "frames of a hashed trace": Limit(1024, trace_depth),
}


def figure(size):
    return "2^63 - 1" if size > 2**62 else f"{size // MIB} MiB" if size % MIB == 0 else f"{size:,}"


def test_the_manual_has_these_limits():
    manual = (ROOT / "docs/limits.md").read_text()
    assert not [name for name, limit in LIMITS.items()
                if f"| {name} | {figure(limit.size)} |" not in manual]


@pytest.mark.parametrize("name", [name for name in LIMITS if THOROUGH or not LIMITS[name].slow])
def test_at_and_beyond(plain_perun, name):
    perun, limit = plain_perun, LIMITS[name]

    def attempt(run, size):
        command, text = limit.make(perun, size), perun.directory / "text"
        return run(*command, input=text.read_bytes() if "-" in command else None,
                   **capped(limit.mebibytes))

    refusal = attempt(lambda *args, **options: perun(*args, status=2, **options), limit.size + 1)
    reason = refusal.stderr.split("\n")[0]
    assert figure(limit.size).split(" -")[0].replace(",", "") in reason or str(limit.size) in reason
    assert not perun.store.exists()
    attempt(perun, limit.size)


VIEWS = [
    "report a", "report --json a", "report --top-down a", "report --bottom-up a",
    "report --html out a", "diff a b", "diff --stacks a b", "diff --json a b",
    "diff --html out a b", "check a a", "explain a b", "merge --name both a b", "log a", "fsck",
    *(f"export -f {name} a" for name in "folded svg gecko pprof callgrind chrome csv".split()),
    *(f"export -f {name} a b" for name in "folded svg callgrind".split()),
    "query --csv a stacks", "query --csv a edges", "sql SELECT(count(stack))FROM(stacks)",
    'verify a AG(EF(fn("*")))', "report --focus f1* --hide f2* a"]
EXTREMES = {
    "deep": lambda side: deep_stack(100_000 - side),
    "recursive": lambda side: deep_stack(100_000 - side, "f"),
    "many metrics": lambda side: many_metrics(4096 - side),
    "long name": lambda side: f"{'f' * (4 * MIB + side)} 1\n",
    "large total": lambda side: f"f {2**63 - 2 - side * 2**62}\nf;g 1\n",
}


@pytest.mark.parametrize("extreme", EXTREMES if THOROUGH else ["recursive"])
def test_each_command_copes_with_a_profile_at_a_limit(plain_perun, extreme):
    perun = plain_perun
    for side, name in enumerate("ab"):
        perun("import", "--name", name, "-", input=EXTREMES[extreme](side))
    failures = {}
    for view in VIEWS:
        with open("/dev/null", "wb") as nowhere:
            done = perun(*view.split(), status=None, stdout=nowhere, **capped())
        if done.returncode:
            failures[view] = done.returncode, done.stderr[:200]
    assert not failures
