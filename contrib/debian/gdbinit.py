"""Gives every GDB the "perun" commands. This file stays until the package is purged."""

import os
import runpy

if os.path.exists("/usr/lib/perun/gdb/load.py"):
    runpy.run_path("/usr/lib/perun/gdb/load.py")
