"""
Plants changes in real programs, measures each, and caches it all in $EVALUATION_DIR/PROGRAM:

    repo/           the tag 'base', and on it one commit for each change, tagged with its name
    perun.db        'exact' (Valgrind) for each commit; 'sampled' (perf) for base and regressions
    bin/TAG/        the program as each commit builds it
    changes.jsonl   a line for each change that is done

measure() fills in what is missing, and changes() reads what is there, even meanwhile.
"""

import fcntl
import itertools
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import edits
from programs import FLAGS, PROGRAMS

ROOT = Path(__file__).resolve().parents[2]
PERUN = Path(os.environ.get("PERUN", ROOT / "build/bin/perun")).resolve()
DIRECTORY = Path(os.environ.get("EVALUATION_DIR", ROOT / "build/evaluation")).resolve()
# A change is a regression if it adds this share of instructions, whatever it was meant to be.
THRESHOLD = 0.02
# Edits that need more CPU time than this are left out, to keep the measuring short.
LIMIT_SECONDS = 1
# The same commits on each machine, and a program whose cost does not follow the environment.
ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": "/dev/null", **{
    f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in
    (("NAME", "evaluation"), ("EMAIL", "evaluation@example.org"), ("DATE", "2024-01-01T00:00Z"))}}


@dataclass(frozen=True)
class Change:
    program: str
    name: str  # also its tag
    kind: str
    file: str
    function: str  # the one that was edited
    line: int
    commit: str
    growth: float  # of the instructions: 0.1 is a tenth more

    @property
    def regression(self):
        return self.growth >= THRESHOLD

    def pair(self, profile="exact"):
        """How commands name the base's profile and this change's: 'exact' or 'sampled'."""
        return f"{profile}@base", f"{profile}@{self.commit}"


def repository(program):
    return DIRECTORY / program / "repo"


def store(program):
    return DIRECTORY / program / "perun.db"


def binary(program, tag="base"):
    return DIRECTORY / program / "bin" / tag / program


def run(program, *words):
    """Run a command in a program's repository, and give what it prints."""
    done = subprocess.run(list(map(str, words)), cwd=repository(program), capture_output=True,
                          text=True, env={**ENVIRONMENT, "PERUN_STORE": str(store(program))})
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, words))}: status {done.returncode}: {done.stderr}")
    return done.stdout


def perun(program, command, *words):
    return run(program, PERUN, command, "--store", store(program), *words)


def entries(program):
    path = DIRECTORY / program / "changes.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def changes(program=None):
    """The changes that have been measured, of one program or of all."""
    return [Change(**entry) for name in ([program] if program else PROGRAMS)
            for entry in entries(name) if "commit" in entry]


def build(program, tag, changed=None, flags=()):
    """Compile the file that changed, or all, and link them with the base's other objects."""
    target = binary(program.name, tag)
    target.parent.mkdir(parents=True, exist_ok=True)
    jobs = {unit.name: program.compile_words(unit) for unit in program.units}
    if program.workload:
        jobs["main.c"] = ["-c", "main.c"]
    objects = []
    for name, words in jobs.items():
        fresh = changed in (None, name)
        objects.append((target if fresh else binary(program.name)).with_name(f"{name}.o"))
        if fresh:
            run(program.name, "gcc", *FLAGS, *flags, *words, "-o", objects[-1])
    run(program.name, "gcc", *flags, *objects, "-lm", "-o", target)
    return target


def output_of(program, tag):
    return run(program.name, "prlimit", f"--cpu={LIMIT_SECONDS}", "--core=0",
               binary(program.name, tag), *program.exact)


def count(program, tag):
    perun(program.name, "record", "--with", "valgrind", "--name", "exact", "--",
          binary(program.name, tag), *program.exact)
    return instructions(program, tag)


def instructions(program, tag):
    report = json.loads(perun(program.name, "report", "--json", f"exact@{tag}"))
    return next(metric["total"] for metric in report["metrics"] if metric["name"] == "instructions")


def sample(program, tag, repeat=1):
    perun(program.name, "record", "--name", "sampled", "-F", 4999, "--repeat", repeat, "--",
          binary(program.name, tag), *program.sampled)


def find_sites(program):
    target = build(program, "coverage", flags=["--coverage", "-O0"])
    run(program.name, target, *program.exact)
    for unit in program.units:
        report = json.loads(run(program.name, "gcov", "--json-format", "--stdout",
                                target.with_name(f"{unit.name}.o")))
        [file] = [file for file in report["files"] if file["file"] == unit.name]
        for function in sorted(file["functions"], key=lambda function: function["start_line"]):
            yield from ([unit.name, function["name"], function["start_line"], function["end_line"],
                         line["line_number"], line["count"]] for line in file["lines"]
                        if line.get("function_name") == function["name"])


def prepare(program):
    """Make and measure the base, unless that is done, and give its sites."""
    name = program.name
    sites = DIRECTORY / name / "sites.json"
    if not sites.exists():
        shutil.rmtree(DIRECTORY / name, ignore_errors=True)
        repository(name).mkdir(parents=True)
        for unit in program.units:
            (repository(name) / unit.name).write_text(unit.read_text())
        if program.workload:
            shutil.copy(program.workload, repository(name) / "main.c")
        for words in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "The base"],
                      ["tag", "base"]):
            run(name, "git", *words)
        build(program, "base")
        count(program, "base")
        sample(program, "base", repeat=3)
        sites.write_text(json.dumps(list(find_sites(program))))
    run(name, "git", "checkout", "-qf", "--detach", "base")
    return [edits.Site(*site) for site in json.loads(sites.read_text())]


def plant(program, name, edit, expected, base):
    """Commit and measure an edit. None if it does not build, or changes the output."""
    try:
        (repository(program.name) / edit.file).write_text(edit.text)
        try:
            build(program, name, edit.file)
            if output_of(program, name) != expected:
                return None
        except RuntimeError:
            return None
        # The message must not give the kind away.
        run(program.name, "git", "commit", "-qam", f"Edit {edit.file}")
        run(program.name, "git", "tag", "-f", name)
        change = Change(program.name, name, edit.kind, edit.file, edit.function, edit.line,
                        run(program.name, "git", "rev-parse", "HEAD").strip(),
                        count(program, name) / base - 1)
        if change.regression:
            sample(program, name)
        return change
    finally:
        run(program.name, "git", "checkout", "-qf", "--detach", "base")


def measure_program(program):
    with open(DIRECTORY / f"{program.name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sites = prepare(program)
        sources = {unit.name: (repository(program.name) / unit.name).read_text().splitlines(True)
                   for unit in program.units}
        expected, base = output_of(program, "base"), instructions(program, "base")
        done = {entry["name"] for entry in entries(program.name)}
        seen = {run(program.name, "git", "show", f"{change.commit}:{change.file}")
                for change in changes(program.name)}
        for name, candidates in edits.plan(program, sources, sites):
            if name in done:
                continue
            change = None
            for edit in itertools.islice((edit for edit in candidates if edit.text not in seen),
                                         edits.TRIES):
                change = plant(program, name, edit, expected, base)
                if change:
                    seen.add(edit.text)
                    break
            with open(DIRECTORY / program.name / "changes.jsonl", "a") as log:
                print(json.dumps(asdict(change) if change else {"name": name}), file=log)
            print(program.name, name, f"{change.function} {change.growth:+.1%}" if change
                  else "found no place", file=sys.stderr)


def measure():
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(PROGRAMS)) as pool:
        list(pool.map(measure_program, PROGRAMS.values()))
