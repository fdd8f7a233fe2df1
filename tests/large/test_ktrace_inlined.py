"""Inlined functions of a real kernel, from its debug package."""

from support.guest import KERNELS, boot, outcome
from support.perun import ROOT
from support.workloads import output_of


def test_sites_in_the_kernel_and_a_module(plain_perun, tmp_path):
    package = KERNELS["6.12"][0]
    symfs = output_of(ROOT / "tests/guest/fetch-kernel", f"{package}-dbg", "*/vmlinux*",
                      "*/9p.ko").strip()
    results = boot(tmp_path / "guest", package, ["inlined"], f"SYMFS={symfs}") / "inlined"
    outcome(results, "sites")
    calls = plain_perun.folded("--store", results / "inlined.db", "--metric", "calls", "sites")
    assert calls["ksys_read"] == calls["ksys_read;vfs_read;inc_syscr"] == 8 * 125
    assert calls["v9fs_file_open"] == calls["v9fs_file_open;v9fs_inode2v9ses"] == 25
    assert "is not this kernel" in outcome(results, "wrong", 2)[1]
