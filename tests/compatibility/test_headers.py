"""A program that was written against a release builds with today's headers, and runs."""

import re
from pathlib import Path

import pytest

from support.perun import BUILD, ROOT
from support.programs import output_of

INCLUDES = [f"-I{ROOT}", f"-I{ROOT}/store"]


@pytest.mark.parametrize("compiler", ["gcc -std=c11", "g++ -x c++ -std=c++11"])
def test_signatures_values_and_symbols(compiler, tmp_path):
    program = tmp_path / "headers"
    output_of(*compiler.split(), "-Wall", "-Wextra", "-Werror", *INCLUDES, "-o", program,
              Path(__file__).with_name("headers.c"), f"-L{BUILD}/lib", "-lperun", "-lperun-itt")
    output_of(program, env={"LD_LIBRARY_PATH": BUILD / "lib"})
    needed = re.findall(r"\[(libperun.*)\]", output_of("readelf", "-d", program))
    assert needed == ["libperun.so.0", "libperun-itt.so.0"]
