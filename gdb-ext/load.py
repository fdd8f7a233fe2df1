# SPDX-License-Identifier: GPL-2.0-or-later
"""Gives GDB the "perun" commands: source this file, or link to it from GDB's gdbinit.d."""

import os
import sys

if "perun_gdb" not in sys.modules:
    sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))
    try:
        import perun_gdb.commands
    finally:
        del sys.path[0]
    perun_gdb.commands.register()
