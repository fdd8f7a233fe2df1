"""'perun cc' and 'perun c++' as the compiler of a build."""

import gzip
import shutil

import pytest

from support.llvm import MAJORS, compile_with, own, record
from support.workloads import SOURCES, output_of

MAKEFILE = """\
CFLAGS = -O1 -Wall -Werror -MMD
app: main.o libpart.so ; $(CC) -o $@ main.o -L. -lpart '-Wl,-rpath,$$ORIGIN'
libpart.so: part.c ; $(CC) $(CFLAGS) -fPIC -shared -o $@ $<
"""
CMAKE = """\
cmake_minimum_required(VERSION 3.16)
project(app C CXX)
add_library(part SHARED part.c)
add_executable(app main.c)
target_link_libraries(app part)
add_executable(throwing throwing.cc)
"""


@pytest.fixture
def project(plain_perun):
    plain_perun.write("part.c", "int part(int n) { return n - 1; }\n")
    plain_perun.write("main.c", "int part(int);\nint main(void) { return part(part(2)); }\n")
    return plain_perun.directory


@pytest.mark.parametrize("major", MAJORS)
def test_make(plain_perun, project, major):
    plain_perun.write("Makefile", MAKEFILE)
    output_of("make", f"CC={plain_perun.binary} cc", cwd=project,
              env={**plain_perun.environment, "PERUN_CLANG": f"clang-{major}",
                   "PERUN_COUNT": "paths"})
    record(plain_perun, "./app")
    assert {(path["function"], path["object"], path["count"])
            for path in plain_perun.json("paths", "run")["paths"]} == {
        ("main", "app", 1), ("part", "libpart.so", 2)}


def test_cmake(plain_perun, project):
    plain_perun.write("CMakeLists.txt", CMAKE)
    shutil.copy(SOURCES / "throwing.cc", project)
    environment = {**plain_perun.environment, "CC": f"{plain_perun.binary} cc",
                   "CXX": f"{plain_perun.binary} c++"}
    assert "identification is Clang" in output_of("cmake", "-B", "out", cwd=project,
                                                  env=environment)
    output_of("cmake", "--build", "out", cwd=project, env=environment)
    record(plain_perun, "sh", "-c", "out/app && out/throwing")
    calls = own(plain_perun, "calls")
    assert (calls["part"], calls["shop::check"]) == (2, 175)


@pytest.mark.parametrize("major", MAJORS)
def test_steps_that_do_not_link(plain_perun, project, major):
    def cc(*words, **options):
        return plain_perun("cc", "--clang", f"clang-{major}", *words, **options)
    assert f"clang version {major}" in cc("--version").stdout
    assert f"clang version {major}" in cc("-v").stderr
    assert "no input files" in cc(status=1).stderr
    assert "return 7" in cc("-E", "-DN=7", "-", input="return N").stdout
    assert cc("-MM", "main.c").stdout == "main.o: main.c\n"
    plain_perun.write("empty.s", "")
    plain_perun.write("all.h", "int part(int);\n")
    for words in (["-c", "empty.s"], ["-fsyntax-only", "main.c"], ["all.h", "-o", "all.pch"],
                  ["-x", "c-header", "part.c", "-o", "part.pch"], ["-c", "main.c", "part.c"],
                  ["-r", "main.o", "part.o", "-o", "both.o"]):
        assert not cc(*words).stderr
    assert not list(project.glob("a.out"))
    assert "undeclared" in cc("-xc", "-", input="int a = b;", status=1).stderr


@pytest.mark.parametrize("major, flags", [
    (14, ["-static"]), (14, ["-fsanitize=address"]), (14, ["-no-pie", "-fno-pic", "-x", "c"]),
    (22, ["-flto", "-fuse-ld=lld"]), (22, ["-g0", "-Wl,--gc-sections,--as-needed"])])
def test_ways_to_link(plain_perun, project, major, flags):
    plain_perun("cc", f"--clang=clang-{major}", "-O2", *flags, "main.c", "part.c")
    record(plain_perun, "./a.out")
    assert own(plain_perun, "calls") == {"main": 1, "part": 2}


def test_lists_choose_functions(plain_perun, tmp_path):
    def counted(*words, **options):
        record(plain_perun, compile_with(tmp_path, MAJORS[0], *words, **options))
        return set(own(plain_perun, "calls"))
    assert counted("tangled.c", "--only=c*,nest", "--skip", "catch*") == {"choose", "nest"}
    skips = plain_perun.write("skips.gz", gzip.compress(
        "\ufeff# cheap\r\n\r\n  shop::g*  # templates\r\n_ZN4shop5check*\r\n".encode()))
    assert counted("throwing.cc", "--only=shop::*", env={"PERUN_SKIP_FROM": skips}) == {
        "shop::unguarded", "shop::Guard::~Guard"}


def test_a_name_may_have_commas(plain_perun, tmp_path):
    source = plain_perun.write("pairs.cc", """\
template <class A, class B> int pair(A a, B b) { return a - b; }
struct S {};
int operator<(S, S) { return 0; }
int operator>(S, S) { return 0; }
int main() { return pair(1, 1) + pair(1, 1L) + (S() < S()) + (S() > S()); }
""")
    record(plain_perun, compile_with(tmp_path, MAJORS[0], source,
                                     "--skip=operator<,operator>,pair<int, long>,main"))
    assert set(own(plain_perun, "calls")) == {"pair<int, int>"}


def test_bad_options(perun):
    perun.write("empty", "# nothing\n")
    perun.write("marks", "0123abcd\nmain\n")
    for word, message in (("--count=path", "choose from blocks, paths"),
                          ("--opcodes=div", "'div' is no opcode"), ("--loops=12", "no loop id"),
                          ("--loops-from=marks", "marks: line 2: 'main' is no loop id"),
                          ("--only-from=empty", "the list is empty"),
                          ("--skip-from=absent", "absent"), ("--skip", "needs a value")):
        assert message in perun.refuses("cc", "a.c", word)
    assert "--skip-from FILE" in perun("c++", "--help").stdout


def test_wrong_compilers(plain_perun, tmp_path):
    for major in (11, 98):
        plain_perun.write(f"clang{major}", f"#!/bin/sh\necho clang version {major}.0.1\n").chmod(
            0o755)
    for name, message in (("./clang11", "too old"), ("./clang98", "install llvm-98-dev"),
                          ("gcc", "is no clang"), ("absent", "there is no 'absent'")):
        line = plain_perun.refuses("cc", "--clang", name, "a.c")
        assert message in line and "clang-14" in line
    (tmp_path / "bin").mkdir()
    plain_perun.binary = shutil.copy(plain_perun.binary, tmp_path / "bin")
    assert "-dev and g++, and build it again" in plain_perun.refuses("cc", "a.c")
