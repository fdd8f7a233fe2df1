"""Runs `perf script` with the plugin or the script hook."""

import subprocess

from support.perun import BUILD

PLUGIN = BUILD / "lib/perun/dlfilter/perun.so"
HOOK = BUILD / "lib/perun/script/perun.py"
WAYS = ["plugin", "hook"]


def command(way, path, *arguments, options=()):
    words = ["perf", "script", "--force", "--no-inline", "-i", path, *options]
    if way == "hook":
        return list(map(str, [*words, "-s", HOOK, *arguments]))
    return list(map(str, [*words, "--dlfilter", PLUGIN, *(f"--dlarg={a}" for a in arguments)]))


def run(perun, way, path, *arguments, options=(), status=0, input=b""):
    """Gives what it printed on standard error."""
    done = subprocess.run(command(way, path, *arguments, options=options), env=perun.environment,
                          cwd=perun.directory, input=input, capture_output=True, timeout=300)
    errors = done.stderr.decode(errors="replace")
    assert (done.returncode, done.stdout) == (status, b""), errors
    return errors
