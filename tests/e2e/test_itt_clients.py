"""Debian's oneDNN, TBB and OpenMP runtime as they are, inside a task of the plain API."""

import os
import subprocess

from support.itt import functions, losses, record_run, rows
from support.perun import BUILD, ROOT
from support.workloads import SOURCES, output_of


def client(directory, *flags, compiler="g++"):
    output_of(compiler, "-O1", "-g", "-fno-omit-frame-pointer", f"-I{ROOT}/contrib/itt/api",
              SOURCES / "itt/libraries.cc", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib",
              "-lperun-itt", *flags, "-o", directory / "client")
    return directory / "client"


def test_onednn(plain_perun, tmp_path):
    perun = plain_perun
    record_run(perun, "perf,itt", "--start-paused", client(tmp_path, "-DWITH_DNNL", "-ldnnl"), 400,
               env={"OMP_NUM_THREADS": 1})
    assert perun.folded("--metric", "task_count", "run") == {"all": 1, "all;eltwise": 400}
    assert rows(perun, 'events | where name = "eltwise" and kind = "enter"'
                ' | group by field.domain') == [("dnnl::primitive::execute", 400)]
    assert {*rows(perun, 'samples | where object = "[jit]" | select task, leaf')} == {
        ("eltwise", "jit_uni_kernel")}
    assert not losses(perun)


def test_tbb(plain_perun, tmp_path):
    perun = plain_perun
    record_run(perun, "perf,itt", "--start-paused", client(tmp_path, "-DWITH_TBB", "-ltbb"), 100)
    assert perun.folded("--metric", "task_count", "run")["all;tbb_parallel_for"] >= 1
    in_body = rows(perun, 'samples | where leaf ~ "start_for.*execute" | select task, thread')
    assert {task for task, _ in in_body} == {"tbb_parallel_for"}
    assert {thread for _, thread in in_body} <= {"client", "TBB Worker Thread"}
    # A worker ends its task when it gives up looking for more, which may be after the exit.
    assert {*losses(perun)} <= {"itt_open"}


def test_openmp(perun, tmp_path):
    record_run(perun, "itt", client(tmp_path, "-fopenmp", compiler="clang++"), 20)
    source = (SOURCES / "itt/libraries.cc").read_text().splitlines()
    line = 1 + next(i for i, text in enumerate(source) if text.startswith("#pragma omp"))
    [(name, count)] = [item for item in functions(perun, "interval_count").items()
                       if "$omp$parallel" in item[0]]
    assert name.startswith("work$omp$parallel:2@") and f"libraries.cc:{line}:" in name
    assert count == 20
    assert rows(perun, 'events | where name = "all" | select thread | distinct') == [
        ("OMP Primary Thread #0",)]
    assert not losses(perun)


def test_the_plain_api(perun, tmp_path):
    program = client(tmp_path)
    not_recorded = 3
    assert subprocess.run([program, "1"], env={"PATH": os.environ["PATH"]}
                          ).returncode == not_recorded
    record_run(perun, "itt", "--start-paused", program, 7)
    assert rows(perun, "events | select kind, name, field.value, thread") == [
        ("enter", "all", None, "plain"), ("marker", "here", None, "plain"),
        ("marker", "times", 7, "plain"), ("exit", "all", None, "plain")]
