"""Runs Valgrind with our tool, and with the stock ones that judge it."""

import json
import os
import re
import shutil
import subprocess

import pytest

from support.perun import BUILD, ROOT
from support.workloads import build, output_of

LIBRARY = BUILD / "lib/perun/valgrind"


class Valgrind:
    """All tools get one environment and directory, as those change what a program does."""

    def __init__(self, perun, launcher="valgrind", library=LIBRARY):
        if not (library / "perun-amd64-linux").exists():
            pytest.skip("the Valgrind tool was not built")
        self.perun, self.launcher = perun, launcher
        self.environment = {**perun.environment, "VALGRIND_LIB": str(library)}

    def start(self, tool, *words, **options):
        pipe = subprocess.PIPE
        return subprocess.Popen(
            list(map(str, [self.launcher, f"--tool={tool}", *words])), env=self.environment,
            cwd=self.perun.directory, text=True, stdin=pipe, stdout=pipe, stderr=pipe, **options)

    def run(self, tool, *words, status=0, input=""):
        with self.start(tool, *words) as process:
            out, err = process.communicate(input, timeout=300)
        assert process.returncode == status, err
        return out, err

    def report(self, *words, name="run", **options):
        self.run("perun", "-q", f"--perun-name={name}", f"--perun-command={self.perun.binary}",
                 *words, **options)
        return self.perun.json("report", name)

    def summary(self, tool, *words, **options):
        """The numbers in a stock tool's closing lines, by the words before them."""
        _, err = self.run(tool, f"--{tool}-out-file=/dev/null", *words, **options)
        return {" ".join(label.split()): [int(number.replace(",", ""))
                                          for number in re.findall(r"\d[\d,]*", rest)]
                for label, rest in re.findall(r"^==\d+== (.*?) ?: +(\d.*)", err, re.M)}


def build_counted(target, *flags):
    return build(target, "counted.c", f"-I{ROOT}/valgrind-tool", *flags)


def current_release():
    """Installs it from conda-forge, builds the tool for it, and gives the arguments of Valgrind."""
    prefix, built = BUILD / "conda/valgrind", BUILD / "conda/built"
    if not (prefix / "bin/valgrind").exists():
        if not shutil.which("micromamba"):
            pytest.skip("a current Valgrind comes from conda-forge, and micromamba is missing")
        output_of("micromamba", "create", "--quiet", "--yes", "--prefix", prefix,
                  "--override-channels", "--channel", "conda-forge", "valgrind>=3.24")
    library = built / "lib/perun/valgrind"
    output_of("make", "-s", "-C", ROOT, f"BUILD={built}", f"VALGRIND_PREFIX={prefix}",
              library / "perun-amd64-linux", env={"PATH": os.environ["PATH"]})
    return prefix / "bin/valgrind", library


def own(report, metric):
    """{function: self cost}, without those that have none."""
    return {row["name"]: row["self"][metric] for row in report["functions"] if row["self"][metric]}


def snapshots(perun, name):
    """The heap over time, as the export for the Firefox Profiler has it: the step at each one."""
    exported = json.loads(perun("export", "--format", "gecko", name).stdout)
    return [step for counter in exported["counters"] for step in counter["samples"]["count"]]
