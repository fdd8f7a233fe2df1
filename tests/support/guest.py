"""The fixtures `guest` and `guests`: one boot of each kernel runs its scripts in workloads/guest.

Each script runs as root in an empty directory, with perun and the workloads on PATH and the
functions of common.sh. What it leaves there is in `guest / SCRIPT` afterwards. The guests run
beside the other tests, and the tests that need them come last.
"""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.perun import BINARIES, ROOT
from support.workloads import SOURCES, build

KERNELS = {"6.1": ("linux-image-amd64", ["stat", "system", "tracepoints", "user", "ktrace"]),
           "6.12": ("linux-image-6.12-amd64", ["ktrace"])}

# The guest works in its own memory, where owners and modes are real, and copies the results out.
RUN_ALL = r"""
shared=$PWD
cp -r bin scripts /tmp && chmod -R a+rX /tmp/bin /tmp/scripts || exit
export PATH=/tmp/bin:$PATH
for name; do
    mkdir -m 777 "/tmp/$name" && cd "/tmp/$name" || exit
    HOME=$PWD sh -e "/tmp/scripts/$name.sh" || { tail -n 3 ./*.err; exit 1; }
    chmod -R a+rX . && cp -r . "$shared/$name" || exit
done
"""


def boot(directory, package, scripts, *words):
    for name in ("stacks", "naps"):
        build(directory / "bin" / name, f"{name}.c")
    build(directory / "bin/traced", "traced.c", "-O1", "-static")
    shutil.copy(BINARIES["plain"], directory / "bin")
    shutil.copytree(SOURCES / "guest", directory / "scripts")
    done = subprocess.run([ROOT / "tests/guest/run", "--package", package, "--timeout", "1200",
                           "--", "env", *words, "sh", "-c", RUN_ALL, "sh", *scripts],
                          cwd=directory, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return directory


def kernel_of(item):
    if "guest" in item.fixturenames:
        return "6.1"
    return item.callspec.params["guests"] if "guests" in item.fixturenames else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: kernel_of(item) or "")


@pytest.fixture(scope="session", autouse=True)
def boots(request, tmp_path_factory):
    """The kernels that the chosen tests need, one after another, as each keeps a core busy."""
    needed = {kernel_of(item) for item in request.session.items}
    can_boot = all(map(shutil.which, ("qemu-system-x86_64", "busybox", "cpio", "perf")))
    with ThreadPoolExecutor(1) as pool:
        yield {kernel: pool.submit(boot, tmp_path_factory.mktemp("guest"), *KERNELS[kernel])
               for kernel in KERNELS if kernel in needed and can_boot}
        pool.shutdown(cancel_futures=True)


def results(boots, kernel):
    if kernel not in boots:
        pytest.skip("the guest needs qemu-system-x86_64, busybox, cpio and perf")
    return boots[kernel].result()


@pytest.fixture
def guest(boots):
    return results(boots, "6.1")


@pytest.fixture(params=KERNELS)
def guests(boots, request):
    """The kernel's version, and its results."""
    return request.param, results(boots, request.param)


def outcome(directory, name, status=0):
    """The output and the errors of a command that a script ran with `keep`."""
    out, err, found = ((directory / f"{name}.{part}").read_text()
                       for part in ("out", "err", "status"))
    assert int(found) == status, err
    return out, err
