"""What "make install" delivers."""

import compileall
import os
import re
from pathlib import Path

import pytest

from support.perun import BUILD, ROOT, Perun
from support.programs import output_of, record_spinner


def make(stage, *targets):
    output_of("make", "-s", "-C", ROOT, f"BUILD={BUILD}", f"DESTDIR={stage}", "PREFIX=/opt/perun",
              *targets, env={"PATH": os.environ["PATH"]})


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("staging area")
    make(stage, "install")
    return stage / "opt/perun"


def test_everything_is_inside_the_prefix(prefix):
    for directory in (prefix, prefix.parent):
        assert list(directory.parent.iterdir()) == [directory]


def test_the_library_exports_the_names_of_its_header_alone(prefix):
    header = re.sub(r"/\*.*?\*/", "", (prefix / "include/perun.h").read_text(), flags=re.DOTALL)
    exported = output_of("nm", "-D", "--defined-only", "-j", prefix / "lib/libperun.so").split()
    assert {*exported} == {*re.findall(r"\b(perun_\w+)\(", header)}


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "g++ -x c++"])
def test_a_program_stores_a_run_that_the_command_reads(prefix, tmp_path, compiler):
    perun = Perun(prefix / "bin/perun", tmp_path)
    output_of(*compiler.split(), "-Wall", "-Wextra", "-pedantic", "-Werror",
              Path(__file__).with_name("library_user.c"), f"-I{prefix}/include", f"-L{prefix}/lib",
              "-lperun", "-o", tmp_path / "user")
    environment = {**perun.environment, "LD_LIBRARY_PATH": str(prefix / "lib")}
    assert output_of(tmp_path / "user", env=environment) == "main 1 42\nwork 41 41\n"
    assert perun.folded("mine") == {"main": 1, "main;work": 41}


def test_the_example_builds_with_pkg_config_and_runs_a_query(prefix, tmp_path):
    perun = Perun(prefix / "bin/perun", tmp_path)
    perun("import", "--name", "app", perun.write("a.folded", "main;a 1.5\nmain;b 2\n"))
    (tmp_path / "opt").symlink_to(prefix.parent)
    flags = output_of("pkg-config", "--cflags", "--libs", "perun", env={
        "PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "PKG_CONFIG_SYSROOT_DIR": tmp_path})
    output_of("gcc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-o", tmp_path / "ask",
              prefix / "share/doc/perun/examples/query.c", *flags.split())
    example, where = Perun(tmp_path / "ask", tmp_path), {"LD_LIBRARY_PATH": prefix / "lib"}
    assert example("app", "stacks | select stack, value", env=where).stdout == (
        "stack\tvalue\nmain;b\t2\nmain;a\t1.5\n")
    assert example("app", "stacks | tak 1", env=where, status=2).stderr.startswith("at byte 9: ")


def test_a_program_marks_a_task_with_the_installed_itt_library(prefix, tmp_path):
    perun = Perun(prefix / "bin/perun", tmp_path)
    source = perun.write("a.c", '#include <perun_itt.h>\nint main(void) {\n'
                         'perun_itt_task_begin("mine"); perun_itt_task_end(); return 0; }\n')
    output_of("gcc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", source,
              f"-I{prefix}/include", f"-L{prefix}/lib", "-lperun-itt", "-o", tmp_path / "marked")
    perun("record", "--with", "itt", "./marked", env={"LD_LIBRARY_PATH": prefix / "lib"})
    assert perun.folded("--metric", "task_count", "marked") == {"mine": 1}
    assert (prefix / "share/perun/julia/Perun/src/Perun.jl").exists()


def test_man_pages_and_completion_are_where_their_readers_look(prefix):
    assert {"man/man1/perun.1", "man/man1/perun-fleet-push.1", "bash-completion/completions/perun",
            "zsh/site-functions/_perun"} <= {
                str(path.relative_to(prefix / "share")) for path in prefix.glob("share/**/*")}


def test_the_other_tools_find_the_installed_parts(tmp_path):
    """The variables and ~/.gdbinit lead them to the stage. tests/packages uses the real places."""
    make(tmp_path, "install-integration", "PERF_EXEC_DIR=/perf", "GDB_INIT_DIR=/gdb")
    prefix = tmp_path / "opt/perun"
    perun = Perun(prefix / "bin/perun", tmp_path)
    options = {"cwd": tmp_path, "env": {**perun.environment, "PERF_EXEC_PATH": tmp_path / "perf",
                                        "VALGRIND_LIB": prefix / "lib/perun/valgrind"}}
    link = os.readlink(tmp_path / "gdb/perun.py")
    perun.write(".gdbinit", f"source {tmp_path}{link}\n")
    output_of("gcc", "-g", "-o", "small", ROOT / "tests/packages/small.c", **options)
    output_of("valgrind", "--tool=perun", "--perun-name=valgrind", "./small", **options)
    output_of("gdb", "--batch", "--ex", "perun count work --name gdb", "./small", **options)
    for name in ("valgrind", "gdb"):
        calls = perun.folded("--metric", "calls", name)
        assert [calls[stack] for stack in calls if stack.endswith("main;work")] == [7]

    record_spinner(tmp_path, "perf.data")
    output_of("perf", "script", "--dlfilter", "perun.so", "--dlarg", "name=perf", **options)
    assert "spin" in perun.folded("perf")


def test_uninstall_leaves_what_is_not_ours(tmp_path):
    stage = tmp_path / "staging area"
    make(stage, "install", "install-integration")
    others = {stage / "opt/perun/bin/other", stage / "opt/perun/share/perun/mine"}
    for path in others:
        path.touch()
    compileall.compile_dir(stage / "opt/perun/lib/perun/gdb/perun_gdb", quiet=1)
    make(stage, "uninstall-integration")
    assert {path for path in stage.rglob("*") if path.is_symlink() or path.is_file()} == others
    assert not (stage / "opt/perun/lib/perun").exists()
