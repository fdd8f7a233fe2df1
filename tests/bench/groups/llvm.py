"""What "perun cc" adds to real C programs at -O2, against clang's own counters and uftrace."""

import json
from concurrent.futures import ThreadPoolExecutor

from context import HERE
from measure import Failure, cost, interleave, output, progress
from table import Row, seconds, verdict

CLANG = "clang-14"
SCRIPT = """
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function tree(d) { return d ? {l: tree(d - 1), r: tree(d - 1), s: 'n' + d} : null; }
var words = [], seen = {}, sum = fib(25);
for (var i = 0; i < 30000; i++) words.push((i * 2654435761 % 1000003).toString(36));
words.sort().forEach(function (w) { seen[w.slice(0, 2)] = w.replace(/[aeiou]+/g, '_'); });
for (i = 0; i < 8; i++) sum += JSON.stringify(JSON.parse(JSON.stringify(tree(12)))).length;
for (i = 0; i < 400000; i++) sum += Math.floor(Math.sqrt(i)) & 3;
sum + ' ' + Object.keys(seen).length"""
STB = ["-DSTB_IMAGE_IMPLEMENTATION", "-DSTB_IMAGE_WRITE_IMPLEMENTATION"]
TRACED = "Duktape"
# The words that build each, and its arguments.
PROGRAMS = {
    "Duktape": ([HERE / "inputs/run-script.c", "/usr/share/duktape/duktape.c"], [SCRIPT]),
    "stb_image": ([HERE / "inputs/convert-images.c", *STB], []),
}


def build_all(context, name, words):
    ours = [context.perun, "cc", f"--clang={CLANG}"]
    compilers = {"native": [CLANG], "clang": [CLANG, "-fprofile-instr-generate"],
                 "blocks": ours, "paths": [*ours, "--count=paths"]}
    if name == TRACED:
        compilers.update(calls=[*ours, "--count=calls"], events=[*ours, "--count=events"],
                         hooked=[CLANG, "-finstrument-functions-after-inlining"])
    progress(f"building {name}")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda mode: output([*compilers[mode], "-O2", "-w", *words, "-lm", "-o",
                                           context.scratch / mode]), compilers))


def overhead(context, name, arguments):
    store = context.scratch / f"{name}.db"
    commands = {
        "native": [context.scratch / "native", *arguments],
        "clang": ["env", f"LLVM_PROFILE_FILE={context.scratch}/clang.profraw",
                  context.scratch / "clang", *arguments],
        **{mode: [context.perun, "record", "--store", store, "--with", "llvm", "--name", mode,
                  "--tally", context.scratch / f"{mode}.tally", "--", context.scratch / mode,
                  *arguments] for mode in ("blocks", "paths")}}
    if len({output(command) for command in commands.values()}) != 1:
        raise Failure(f"wrong answer: {name} prints something else when it is instrumented")
    blocks, paths = (json.loads(output([context.perun, "report", "--store", store, "--json", mode]))
                     ["metrics"][0]["total"] for mode in ("blocks", "paths"))
    # Duktape seeds its hashes with an address.
    if abs(blocks - paths) > blocks / 50:
        raise Failure(f"wrong answer: {paths} instructions by paths, and {blocks} by blocks")

    # Like clang's, this is the program with its writing of the counts, and not their reading.
    for mode in ("blocks", "paths"):
        commands[mode] = ["env", f"PERUN_LLVM_TALLY={context.scratch}/{mode}.tally",
                          context.scratch / mode, *arguments]
    [reading] = interleave(context.repeat, context.import_job(
        context.scratch / "new.db", "run", context.scratch / "paths.tally"))
    native, clang, blocks, paths = (spent.cpu for spent in interleave(
        5 * context.repeat, *(lambda words=words: cost(words) for words in commands.values())))
    added = "{:+.1%}".format
    peer = f"-fprofile-instr-generate {added(clang / native - 1)}"
    yield Row(f"{name} in {seconds(native)}, paths", added(paths / native - 1), peer, "",
              "<= 20% and the peer", verdict(paths <= min(1.2 * native, clang)))
    yield Row(f"{name}, blocks", added(blocks / native - 1), peer)
    yield Row(f"{name}, import of its paths", seconds(reading.cpu))


def tracing(context, name, arguments):
    """Each recording is whole, with its reading, as uftrace's has a process that writes."""
    store = context.scratch / "traced.db"
    # A shorter script, as uftrace writes 32 bytes for each call.
    arguments = [arguments[0].replace("400000", "40000").replace("30000", "3000")
                 .replace("fib(25)", "fib(22)").replace("i < 8", "i < 2")]
    commands = [
        [context.scratch / "native", *arguments],
        ["uftrace", "record", "--no-libcall", "--no-event", "-d", context.scratch / "uftrace.data",
         context.scratch / "hooked", *arguments],
        *([context.perun, "record", "--store", store, "--with", "llvm", "--name", mode, "--",
           context.scratch / mode, *arguments] for mode in ("calls", "events"))]
    native, uftrace, *ours = (spent.cpu for spent in interleave(
        context.repeat, *(lambda words=words: cost(words) for words in commands)))
    report = json.loads(output([context.perun, "report", "--store", store, "--json", "calls"]))
    [calls] = [metric["total"] for metric in report["metrics"] if metric["name"] == "calls"]
    for mode, spent in zip(("calls", "events"), ours):
        share = (spent - native) / (uftrace - native)
        yield Row(f"{name}, {calls / 1e6:.1f}M calls, --count={mode}",
                  f"+{(spent - native) / calls * 1e9:.0f} ns a call",
                  f"uftrace +{(uftrace - native) / calls * 1e9:.0f} ns", f"{share:.2f}", "<= 0.33",
                  verdict(share <= 1 / 3))


def run(context):
    for name, (words, arguments) in PROGRAMS.items():
        build_all(context, name, words)
        yield from overhead(context, name, arguments)
        if name == TRACED:
            yield from tracing(context, name, arguments)
