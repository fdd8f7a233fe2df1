"""Where symbols are found, and that those of another build are never used."""

import gzip
import os
import shutil

import pytest

from support import perf, perf_data as data
from support.reports import losses, names_in, self_costs
from support.workloads import addresses, build, build_id, code_segment, output_of

NO_ID = "-Wl,--build-id=none"


def rebuild(program, *flags):
    """The old addresses would now be named hot_two."""
    build(program, "stacks.c", "-DHOT=hot_two", *flags)


def check_unknown(perun, path, kind, *options):
    done = perun("import", "--name", "checked", *options, path)
    report = perun.json("report", "checked")
    assert names_in(report, "stacks") == {"[unknown]"}
    assert losses(report)[kind] >= self_costs(report)["stacks", "[unknown]"] > 0
    return done.stderr


def check_named(perun, path, *options, **how):
    report = perun.json("report", *options, path, **how)
    assert report["functions"][0]["name"] == "hot_one"
    assert not {"rebuilt_binary", "missing_binary"} & set(losses(report))


@pytest.fixture
def program(tmp_path):
    return build(tmp_path / "bin/stacks", "stacks.c")


@pytest.fixture
def crafted(perun, program):
    return perun.write("perf.data", data.as_file(
        [data.load(1, program), data.sample(2, addresses(program)["hot_one"])]))


@pytest.mark.parametrize("options, flags", [
    ("-N", []), ("--buildid-mmap", []), ("-B", []), ("pipe", []), ("-N", [NO_ID])])
def test_a_rebuilt_binary_is_unknown(plain_perun, tmp_path, options, flags):
    program = build(tmp_path / "stacks", "stacks.c", *flags)
    path = perf.record(tmp_path / "perf.data", "-g " + options.replace("pipe", ""), program, 10,
                       pipe=options == "pipe")
    check_named(plain_perun, path)
    rebuild(program, *flags)
    warning = check_unknown(plain_perun, path, "rebuilt_binary")
    assert f"{program}: it was rebuilt" in warning and "--symfs" in warning


@pytest.mark.parametrize("route", ["file", "copy", "gzip", "stdin"])
def test_a_binary_that_was_copied_over_is_unknown(plain_perun, tmp_path, program, route):
    """It keeps its inode, and the recording has no build ids. A copy has lost its date too, so
    there it is enough to say that the names may be wrong."""
    path = perf.record(tmp_path / "perf.data", "-g -B", program, 10)
    rebuild(tmp_path / "other")
    shutil.copyfile(tmp_path / "other", program)
    if route == "file":
        check_unknown(plain_perun, path, "rebuilt_binary")
        return
    content = gzip.compress(path.read_bytes()) if route == "gzip" else path.read_bytes()
    source = "-" if route == "stdin" else plain_perun.write("moved", content)
    assert str(program) in plain_perun("import", "--name", "moved", source, input=content).stderr


def test_a_binary_that_was_rebuilt_while_perf_ran(plain_perun, tmp_path, program):
    """perf then notes the id of the new build for the samples of the old."""
    rebuild(tmp_path / "other")
    path = perf.record(tmp_path / "perf.data", "-g", "sh", "-c",
                       f"{program} 10; mv {tmp_path}/other {program}")
    assert "hot_two" not in names_in(plain_perun.json("report", path), "stacks")
    # As when perf ends in the same clock tick in which it links the file into its cache.
    os.utime(path, ns=(program.stat().st_ctime_ns,) * 2)
    assert "hot_two" not in names_in(plain_perun.json("report", path), "stacks")


def test_the_build_id_cache_outlives_a_rebuild(perun, tmp_path, program):
    path = perf.record(tmp_path / "perf.data", "-g", program, 10)
    rebuild(program)
    check_named(perun, path)
    program.unlink()
    check_named(perun, path)
    (tmp_path / ".debug").rename(tmp_path / "cache")
    check_named(perun, path, env={"PERF_BUILDID_DIR": tmp_path / "cache"})
    assert "missing" in check_unknown(perun, path, "missing_binary")


@pytest.mark.parametrize("whole_path", [True, False])
def test_symfs(perun, tmp_path, program, crafted, whole_path):
    copy = tmp_path / "root" / (program.relative_to("/") if whole_path else "stacks")
    copy.parent.mkdir(parents=True)
    program.rename(copy)
    rebuild(program)
    check_named(perun, crafted, "--symfs", tmp_path / "root")
    rebuild(copy)
    check_unknown(perun, crafted, "rebuilt_binary", "--symfs", tmp_path / "root")


def test_a_symfs_that_does_not_exist(perun, crafted):
    assert "--symfs 'nowhere'" in perun.refuses("import", "--symfs", "nowhere", crafted)


def test_a_stripped_binary(perun, program, crafted):
    output_of("strip", program)
    assert "debug symbols" in check_unknown(perun, crafted, "no_symbols")


def test_a_stripped_library_keeps_its_exported_names(perun, tmp_path):
    library = build(tmp_path / "work.so", "library.c", "-shared", "-fPIC", "-DWORK=exported")
    path = perun.write("perf.data", data.as_file(
        [data.load(1, library), data.sample(2, addresses(library)["exported"])]))
    output_of("strip", library)
    assert perun.folded(path) == {"exported": 1}


@pytest.mark.parametrize("place", [
    "bin/stacks.debug", "bin/.debug/stacks.debug", "root/usr/lib/debug/{directory}/stacks.debug",
    "root/usr/lib/debug/.build-id/{head}/{tail}.debug", ".debug/.build-id/{head}/{tail}/debug"])
def test_a_separate_debug_file(perun, tmp_path, program, crafted, place):
    identity = build_id(program)
    debug = tmp_path / place.format(directory=program.parent, head=identity[:2], tail=identity[2:])
    debug.parent.mkdir(parents=True, exist_ok=True)
    options = ["--symfs", tmp_path / "root"] if place.startswith("root") else []
    link = [] if "build-id" in place else [f"--add-gnu-debuglink={debug}"]
    output_of("objcopy", "--only-keep-debug", program, debug)
    output_of("objcopy", "--strip-all", *link, program)
    check_named(perun, crafted, *options)
    rebuild(debug)
    check_unknown(perun, crafted, "no_symbols", *options)


def test_a_debug_link_without_build_ids_goes_by_checksum(perun, tmp_path):
    program, debug = build(tmp_path / "stacks", "stacks.c", NO_ID), tmp_path / "stacks.debug"
    output_of("objcopy", "--only-keep-debug", program, debug)
    output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    path = perf.record(tmp_path / "perf.data", "-g", program, 10)
    check_named(perun, path)
    rebuild(debug, NO_ID)
    check_unknown(perun, path, "no_symbols")


def test_another_machines_path_is_not_trusted_without_an_id(perun, program):
    offset, address, size = code_segment(program)
    path = perun.write("perf.data", data.as_file(
        [data.mmap(1, program, address, size, offset),
         data.sample(2, addresses(program)["hot_one"])],
        features={data.HOSTNAME: data.string("elsewhere")}))
    assert "another machine" in check_unknown(perun, path, "unverified_binary")
    check_named(perun, path, "--symfs", "/")


@pytest.mark.parametrize("kind", ["empty", "text", "half", "directory", "fifo"])
def test_something_else_in_the_place_of_the_binary(perun, program, crafted, kind):
    content = program.read_bytes()
    program.unlink()
    if kind in ("directory", "fifo"):
        output_of("mkdir" if kind == "directory" else "mkfifo", program)
    else:
        program.write_bytes({"empty": b"", "text": b"#!/bin/sh\n", "half": content[:5000]}[kind])
    report = perun.json("report", crafted)
    assert names_in(report, "stacks") == {"[unknown]"} and losses(report)
