"""One sample of the GDB extension, against attaching a new GDB for a backtrace."""

import json
import re
import subprocess

from context import HERE
from measure import Failure, cost, output
from table import Row, less_than_peer, seconds

SHORT, LONG = "500ms", "5s"
SLEEPER = """import json, time
print(flush=True)
while True:
    json.dumps([0] * 999)
    time.sleep(0.01)
"""


def sample(context, pid, duration):
    """Give the CPU time of a whole recording, its stops, and what it says of the pause."""
    store = context.scratch / "store.db"
    store.unlink(missing_ok=True)
    spent = cost([context.perun, "record", "--store", store, "--name", "it", "--with", "gdb",
                  "--interval", "10ms", "--duration", duration, "--pid", str(pid)]).cpu
    report = json.loads(output([context.perun, "report", "--store", store, "--json", "it"]))
    threads = len(output(["ls", f"/proc/{pid}/task"]).split())
    if not any(row["name"] == "__libc_start_main" for row in report["functions"]):
        raise Failure("the stacks are not whole")
    pause = report["runs"][0]["labels"]["gdb.pause"]
    return spent, report["metrics"][0]["samples"] / threads, pause


def compare(context, name, command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            peer = ["gdb", "-nx", "-batch", "-p", str(process.pid), "-ex", "thread apply all bt"]
            rounds = [(cost(peer).cpu, sample(context, process.pid, SHORT),
                       sample(context, process.pid, LONG)) for _ in range(context.repeat)]
        finally:
            process.kill()
    theirs = min(one[0] for one in rounds)
    short, long = (min(one[side] for one in rounds) for side in (1, 2))
    yield less_than_peer(f"a further sample of {name}, CPU", seconds,
                         (long[0] - short[0]) / (long[1] - short[1]), "gdb -batch -p", theirs, 50)
    yield less_than_peer(f"  with start and store, over {long[1]:.0f}", seconds, long[0] / long[1],
                         "gdb -batch -p", theirs)
    yield Row("  median pause", re.match(r"\S+ \S+", long[2])[0])


def run(context):
    server = context.scratch / "server"
    output(["gcc", "-O0", "-g", "-pthread", "-D_GNU_SOURCE", "-o", server,
            HERE.parent / "workloads/debugged.c"])
    yield from compare(context, "python3", ["/usr/bin/python3", "-c", SLEEPER])
    yield from compare(context, "8 threads", [server, "serve"])
