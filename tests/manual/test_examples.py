"""Each page's examples run, in their order, in a copy of a small project.

test_pages.py checks the options of those that cannot, and e2e/test_cookbook.py runs the cookbook.
"""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from pages import PAGES, examples
from support import upstream
from support.inside_perf import HOOK, PLUGIN
from support.perf import require_perf
from support.perun import BINARIES, BUILD, ROOT, Perun

# They build or install Perun, or have a test of their own.
OTHER_PAGES = {"install.md", "performance.md", "development.md", "cookbook.md", "extending.md"}

NOT_RUN = re.compile("|".join([
    r"^sudo |6\.1 6\.12|perun fleet ",  # root, two kernels, a cluster
    r" -p 1234|\./app core",  # the right to attach, or to dump core
    r"-- julia |loops exact",  # for 'make check-julia'
    r"^make (demo|check)|perun-compare|perf script record|\.model ",  # in tests/e2e
]))

# Fewer runs, and the build tree in place of an installation.
CHANGES = {
    r"(--repeat|stat -r) \d": r"\1 2",
    r"perun bisect": "perun bisect --with time",
    r"--tid 1234": "--tid $(perf script -F tid -G | head -n 1)",
    r"/usr/local": str(BUILD),
    r"perun\.so": str(PLUGIN),
    r"perun\.py": str(HOOK),
    r"^valgrind --tool=perun": f"VALGRIND_LIB={BUILD}/lib/perun/valgrind \\g<0>",
    r"^perf record": "perf record --user-callchains --no-bpf-event -e cpu-clock:u",
    r"^perf stat": "perf stat -e cpu-clock:u",
}

# Four commits, of which the third is slower, and the profiles that most pages take for granted.
PROJECT = """
git init -q --initial-branch main && git add . && git commit -qm Start && git tag v2.0
make app && cp app old
perun record --with perf,itt -e cpu-clock:u --name app -- ./app
perun merge --name before app
git commit -q --allow-empty -m Tidy && git tag v2.1
sed -i 's/COMPARISONS = 1/COMPARISONS = 3/' app.c && git commit -qam 'Compare more'
git commit -q --allow-empty -m Release
make clean app && cp app new
perun record --with perf,itt -e cpu-clock:u --name app -- ./app
perun merge --name after app
perf record --user-callchains --no-bpf-event -e cpu-clock:u -g ./app
"""
MASSIF = "valgrind -q --tool=massif --massif-out-file=massif.out.{} ./app"


def exports(form, before, after):
    return f"perun export -f {form} -o {before} before && perun export -f {form} -o {after} after"


# What else a page takes for granted.
GIVEN = {
    "README.md": "perun rm --all before after app && cp perf.data perf.data.old",
    "callgrind.md": "valgrind -q --tool=callgrind --callgrind-out-file=old.out ./old",
    "chrome.md": """
        clang -ftime-trace -I$ROOT -c app.c -o before.o && cp before.json after.json
        node --cpu-prof --cpu-prof-name=Trace.json -e 'for (let i = 0; i < 1e7; i++);'
        gzip Trace.json""",
    "explain.md": "mkdir found && echo 'results: []' >found/diffkemp-out.yaml",
    "gecko.md": exports("gecko", "before.json.gz", "after.json.gz"),
    "history.md": "perun rm before after",
    "memory-tools.md": "perun rm before after && " + MASSIF.format(1234),
    "merging.md": f"""
        perun merge --name app-time after && perun record --with heap --name app-heap -- ./app
        {MASSIF.format(4711)}""",
    "perf.md": """
        echo 'for (let i = 0; i < 1e7; i++);' >app.js
        echo 'require("fs").writeFileSync("pid", String(process.pid))' >>app.js""",
    "pprof.md": exports("pprof", "before.pprof", "after.pprof"),
    "predict.md": """
        git checkout -qb topic && sed -i 's/sum += i % 7/sum += i % 7 + i % 3/' app.c
        git commit -qam Add && sed -i 's/i % 5/i % 5 + i % 3/' app.c""",
    "profiles.md": "for store in ci laptop; do perun import --store $store.db perf.data; done",
    "recording.md": """
        make clean && mkfifo request reply
        echo 'read _ <request; ./app; echo >reply; read _ <request' >server
        echo 'read _ <ctl.ack; echo >request; read _ <reply' >load-test
        sed -i '1i #!/bin/sh' server load-test && chmod +x server load-test""",
}
AFTERWARDS = {"recording.md": "echo >request && wait $!",
              "perf.md": "rm -f /tmp/perf-$(cat pid).map"}

RUN = [page for page in PAGES if page not in OTHER_PAGES
       and not all(map(NOT_RUN.search, examples(page)))]


def run_lines(perun, lines):
    """A verdict is no failure, but anything else that is not 0 is."""
    script = "".join(
        f"{line}\nstatus=$?; case $status in "
        f"{'0|1|3' if re.match('perun (check|verify|bisect|predict)', line) else '0'}) ;; "
        f"*) echo \"line {number} gave $status\"; exit 1; esac\n"
        for number, line in enumerate(lines) if line.strip())
    environment = {**perun.environment, "ROOT": str(ROOT), "BUILD": str(BUILD),
                   "PATH": f"{perun.binary.parent}:{perun.environment['PATH']}"}
    del environment["PERUN_STORE"]
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    with tempfile.TemporaryFile() as output, subprocess.Popen(
            ["bash", "-o", "pipefail", "-xc", script], cwd=perun.directory, env=environment,
            stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            start_new_session=True) as shell:
        try:
            shell.wait(600)
        finally:
            if shell.returncode != 0:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        assert shell.returncode == 0, output.read().decode(errors="replace")[-3000:]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    require_perf()
    directory = tmp_path_factory.mktemp("project")
    shutil.copytree(Path(__file__).with_name("project"), directory, dirs_exist_ok=True)
    run_lines(Perun(BINARIES["plain"], directory), PROJECT.splitlines())
    return directory


def add_upstream_directory(perun):
    run_lines(perun, ["git tag v1.0 v2.0", "git rev-parse v1.0 HEAD >commits"])
    directory = upstream.Directory(perun.directory)
    for commit in (perun.directory / "commits").read_text().split():
        directory.add(commit, "a.perf", upstream.kperf({"srv;main": [int(commit[:8], 16) + 1]}))


def changed(line):
    for pattern, replacement in CHANGES.items():
        line = re.sub(pattern, replacement, line)
    return line


@pytest.mark.parametrize("page", RUN)
def test_examples(plain_perun, project, page):
    shutil.copytree(project, plain_perun.directory, dirs_exist_ok=True, symlinks=True)
    if page == "upstream.md":
        add_upstream_directory(plain_perun)
    run_lines(plain_perun, [
        *GIVEN.get(page, "").splitlines(),
        *(changed(line) for line in examples(page) if not NOT_RUN.search(line)),
        AFTERWARDS.get(page, "")])


def test_the_guide_s_format_and_collector_with_the_sanitized_build(tmp_path):
    """tests/build.mk adds them to perun."""
    perun = Perun(BUILD / "sanitized/extended/perun", tmp_path)
    perun.write("app", "#!/bin/sh\necho a; echo b; echo c\n").chmod(0o755)
    run_lines(perun, examples("extending.md"))
    assert perun.folded("calls.txt")["write"] == 3
    assert perun.folded("--store", ".perun/profiles.db", "calls")["write"] == 3
    cut = (tmp_path / "calls.txt").read_text().splitlines(keepends=True)[:-1]
    assert "cut short" in perun.refuses("report", "-", input="".join(cut))
