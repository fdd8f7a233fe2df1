"""Runs perun without privileges, also when the tests have them."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from support.perun import Perun

NOBODY = 65534


@contextlib.contextmanager
def ordinary_user(perun):
    """Gives a copy of `perun` where anyone can reach it, and the options to call it with."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        directory.chmod(0o777)
        identity = {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        yield Perun(shutil.copy(perun.binary, directory), directory), identity
