"""Running other programs; a small real one, and perf's recording of it."""

import glob
import shutil
import subprocess

SPINNER = """
#include <stdlib.h>
static void spin(long count) { for (volatile long i = 0; i < count; i++) continue; }
void left(long count) { spin(2 * count); }
void right(long count) { spin(count); }
int main(int argc, char **argv) { left(atol(argv[1])); right(atol(argv[1])); }
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def find_go():
    """Debian's versioned packages do not put it on PATH."""
    return shutil.which("go") or max(glob.glob("/usr/lib/go-*/bin/go"), default=None)


def build_spinner(directory, *options):
    (directory / "spinner.c").write_text(SPINNER)
    output_of("gcc", "-g", "-fno-omit-frame-pointer", *options, "-o", "spinner", "spinner.c",
              cwd=directory)
    return directory / "spinner"


def record_spinner(directory, name, *options, count=10_000_000):
    output_of("perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock:u", "-o", name,
              "--user-callchains", *options, "--", build_spinner(directory), str(count),
              cwd=directory)
    return directory / name


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout
