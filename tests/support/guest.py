"""The `guest` fixture: one boot runs every script in tests/workloads/guest.

A test module gets it with `pytest_plugins = ["support.guest"]`. Each script runs as root in
an empty directory, with perun and the workloads on PATH and the functions of common.sh. What it
leaves there is in `guest / SCRIPT` afterwards.
"""

import shutil
import subprocess

import pytest

from support.perun import BINARIES, ROOT
from support.workloads import SOURCES, build

# The guest works in its own memory, where owners and modes are real, and copies the results out.
RUN_ALL = r"""
shared=$PWD
cp -r bin scripts /tmp && chmod -R a+rX /tmp/bin /tmp/scripts || exit
export PATH=/tmp/bin:$PATH
for name; do
    mkdir -m 777 "/tmp/$name" && cd "/tmp/$name" || exit
    HOME=$PWD sh -e "/tmp/scripts/$name.sh" || exit
    chmod -R a+rX . && cp -r . "$shared/$name" || exit
done
"""


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    for tool in ("qemu-system-x86_64", "busybox", "cpio", "perf"):
        if not shutil.which(tool):
            pytest.skip(f"the guest needs {tool}")
    directory = tmp_path_factory.mktemp("guest")
    for name in ("stacks", "naps"):
        build(directory / "bin" / name, f"{name}.c")
    shutil.copy(BINARIES["plain"], directory / "bin")
    scripts = shutil.copytree(SOURCES / "guest", directory / "scripts")
    names = sorted({script.stem for script in scripts.glob("*.sh")} - {"common"})
    done = subprocess.run([ROOT / "tests/guest/run", "--timeout", "900", "--",
                           "sh", "-c", RUN_ALL, "sh", *names],
                          cwd=directory, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return directory
