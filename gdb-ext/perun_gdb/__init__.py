"""The "perun" commands of GDB; see docs/gdb.md.

commands.py is all that is loaded when GDB starts. It hands each command to a module's run().
"""
