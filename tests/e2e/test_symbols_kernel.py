"""Kernel names from a list or an ELF file, for made-up recordings of another machine."""

import gzip

import pytest

from support import perf_data as data
from support.reports import losses, self_costs
from support.workloads import addresses, build, build_id

TEXT, MODULE = 0xffffffff81000000, 0xffffffffc0000000


def kallsyms(shift=0, scale=1):
    symbols = [(TEXT, "T _text"), (TEXT + 0x100, "T schedule"), (TEXT + 0x200, "t pick_next"),
               (TEXT + 0x280, "D some_data"), (TEXT + 0x300, "T _etext"),
               (MODULE, "t hda_probe\t[snd_hda]"), (MODULE + 0x80, "t hda_irq\t[snd_hda]")]
    return "".join(f"{(address + shift) * scale:016x} {rest}\n" for address, rest in symbols)


def recording(perun, *stacks, identity="ab" * 20, anchor="_text", at=TEXT):
    return perun.write("perf.data", data.as_file(
        [data.mmap(0, f"[kernel.kallsyms]{anchor}", TEXT, 0x100000, at, -1, identity, data.KERNEL),
         data.mmap(0, "/lib/modules/0/snd-hda.ko.xz", MODULE, 0x1000, 0, -1, mode=data.KERNEL),
         *(data.sample(1 + i, *stack, mode=data.KERNEL) for i, stack in enumerate(stacks))]))


@pytest.fixture
def path(perun):
    return recording(perun, [TEXT + 0x210, TEXT + 0x200], [MODULE + 0x90, TEXT + 0x110])


@pytest.mark.parametrize("content", [
    kallsyms(), kallsyms(shift=0x200000), kallsyms().replace("\n", "\r\n") + "\r\n",
    gzip.compress(kallsyms().encode())], ids=["same-boot", "moved", "crlf", "gzip"])
def test_a_copy_of_kallsyms(perun, path, content):
    options = ["--kallsyms", perun.write("kallsyms", content), path]
    assert perun.folded(*options) == {"schedule;pick_next": 1, "schedule;hda_irq": 1}
    assert self_costs(perun.json("report", *options)) == {
        ("[kernel.kallsyms]", "pick_next"): 1, ("[snd_hda]", "hda_irq"): 1}


def test_the_running_kernel_does_not_name_another(perun, path):
    assert "--kallsyms" in perun("import", "--name", "other", path).stderr
    assert perun.folded("other") == {"[unknown];[unknown]": 2}
    assert losses(perun.json("report", "other")) == {"other_kernel": 2}


def test_another_kernels_vdso_is_not_blamed_on_kallsyms(perun):
    start = 0x7fff00000000
    path = perun.write("perf.data", data.as_file(
        [data.mmap(1, "[vdso]", start, 0x2000, identity="cd" * 20), data.sample(2, start + 0x900)]))
    warning = perun("import", "--name", "vdso", path).stderr
    assert "[vdso]" in warning and "--kallsyms" not in warning
    assert perun.folded("vdso") == {"[unknown]": 1}


def test_kallsyms_from_the_build_id_cache(perun, path):
    cache = perun.directory / ".debug/.build-id/ab" / ("ab" * 19)
    cache.mkdir(parents=True)
    (cache / "kallsyms").write_text(kallsyms())
    assert perun.folded(path) == {"schedule;pick_next": 1, "schedule;hda_irq": 1}


def test_a_copy_that_is_all_zeros_is_blamed(perun, path):
    done = perun("report", "--kallsyms", perun.write("zeros", kallsyms(scale=0)), path, status=None)
    assert "sudo" in done.stderr and "schedule" not in done.stdout


def test_a_list_that_is_none(perun, path):
    assert "line 1" in perun.refuses("import", "--kallsyms", perun.write("list", "hello\n"), path)
    assert "nowhere" in perun.refuses("import", "--kallsyms", "nowhere", path)


def test_vmlinux_is_checked_and_moved_into_place(perun, tmp_path):
    vmlinux = build(tmp_path / "vmlinux", "stacks.c")
    at = addresses(vmlinux)
    stack = [TEXT + at["hot_one"], TEXT + at["outer"] + 8]
    path = recording(perun, stack, identity=build_id(vmlinux), anchor="main", at=TEXT + at["main"])
    assert perun.folded("--vmlinux", vmlinux, path) == {"outer;hot_one": 1}
    build(vmlinux, "stacks.c", "-DHOT=hot_two")
    assert "not the kernel" in perun.refuses("import", "--vmlinux", vmlinux, path)
