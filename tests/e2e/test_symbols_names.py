"""Which name an address gets. Samples are made up, at addresses that binutils gives."""

import re

import pytest

from support import perf, perf_data as data
from support.reports import self_costs
from support.workloads import addresses, build, functions, output_of

BASE = 0x550000000000


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("names") / "names", "names.c", "twin.c")


def recording(perun, binary, *stacks, base=BASE):
    """The Nth stack, a list of addresses from the leaf up, has the period N."""
    samples = [data.sample(2 + i, *(base + address for address in stack), period=i + 1)
               for i, stack in enumerate(stacks)]
    return perun.write("perf.data", data.as_file([data.load(1, binary, base), *samples]))


@pytest.mark.parametrize("flags, base", [("-pie", BASE), ("-no-pie", 0), ("-static", 0),
                                         ("-Wl,-z,noseparate-code", BASE)])
def test_first_and_last_byte_of_a_function(perun, tmp_path, flags, base):
    binary = build(tmp_path / "stacks", "stacks.c", flags)
    (_, start, size), = (entry for entry in functions(binary) if entry[0] == "outer")
    path = recording(perun, binary, [start - 1], [start], [start + size - 1], [start + size],
                     base=base)
    assert perun.folded(path) == {"hot_one": 1, "outer": 2 + 3, "recurse": 4}


def test_static_functions_of_one_name_stay_apart(perun, program):
    twins = [[address] for name, address, _ in functions(program) if name == "twin"]
    report = perun.json("report", recording(perun, program, *twins))
    assert {(function["name"], function["file"]): function["self"]["cpu-clock"]
            for function in report["functions"]} == {("twin", "names.c"): 1, ("twin", "twin.c"): 2}


def test_a_call_that_never_returns_belongs_to_its_caller(perun, tmp_path):
    binary = build(tmp_path / "names", "names.c", "twin.c", "-Os", "-fno-inline",
                   "-fno-toplevel-reorder", "-fno-reorder-functions")
    (_, start, size), = (entry for entry in functions(binary) if entry[0] == "ends_in_call")
    at = addresses(binary)
    assert start + size == at["bystander"]
    path = recording(perun, binary, [at["give_up"], start + size], [start + size])
    assert perun.folded(path) == {"ends_in_call;give_up": 1, "bystander": 2}


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now", "-Wl,-z,ibtplt"])
def test_plt_stubs_are_named_as_objdump_names_them(perun, tmp_path, flags):
    binary = build(tmp_path / "names", "names.c", "twin.c", flags)
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", output_of("objdump", "-d", binary), re.M)
    assert {"puts@plt", "abort@plt"} <= {name for _, name in stubs}
    path = recording(perun, binary, *([int(address, 16) + 1] for address, _ in stubs))
    assert perun.folded(path) == {name: i + 1 for i, (_, name) in enumerate(stubs)}


def test_cxx_names_equal_those_of_cxxfilt(perun, tmp_path):
    binary = build(tmp_path / "shapes", "shapes.cc")
    mangled = {address: name for name, address, _ in functions(binary) if name.startswith("_Z")}
    names = output_of("c++filt", "--no-params", *mangled.values()).splitlines()
    assert "geometry::Vector<int, 3>::operator[]" in names
    path = recording(perun, binary, *([address] for address in mangled))
    assert perun.folded(path) == {name: i + 1 for i, name in enumerate(names)}


@pytest.mark.parametrize("symbol, name", [
    ("_ZN4demo6parser5parse17h0123456789abcdefE", "demo::parser::parse"),
    ("_ZN4demo13Pair$LT$T$GT$4swap17hfedcba9876543210E", "demo::Pair<T>::swap"),
    ("_RNvNtCs1234_4demo5lexer4scan", "demo::lexer::scan"),
    ("_Zebra", "_Zebra"),
])
def test_rust_names(perun, program, symbol, name):
    assert perun.folded(recording(perun, program, [addresses(program)[symbol]])) == {name: 1}


@pytest.mark.parametrize("options", ["-g", "-g -N", "-g -B", "-g --buildid-mmap"])
def test_the_vdso(perun, tmp_path, options):
    program = build(tmp_path / "clock", "clock.c")
    if output_of("uname", "-m") != "x86_64\n":
        pytest.skip("hardware: only x86-64 has time() in its vdso")
    path = perf.record(tmp_path / "perf.data", options, program)
    costs = self_costs(perun.json("report", path))
    in_vdso = sum(sample.frames[-1].object == "[vdso]" for sample in perf.script(path))
    assert sum(count for (where, _), count in costs.items() if where == "[vdso]") == in_vdso
    assert costs["[vdso]", "__vdso_time"] > in_vdso / 2
