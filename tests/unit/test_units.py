"""Each C file here is a cmocka program. It may write into its working directory."""

import subprocess
from pathlib import Path

import pytest

from support.perun import BUILD


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("*.c")))
def test_unit(name, tmp_path):
    done = subprocess.run([BUILD / "sanitized/unit" / name], cwd=tmp_path, timeout=300,
                          capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ]" in done.stderr
