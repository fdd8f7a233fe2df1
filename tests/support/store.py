"""Looks into a store, and fills one."""

import contextlib
import sqlite3


def sql(path, statement, *parameters):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement, parameters).fetchall()


def listed(perun, *args, **options):
    """The run ids of each stored name."""
    return {profile["name"]: [run["id"] for run in profile["runs"]]
            for profile in perun.json("list", *args, **options)["profiles"]}


def add(perun, name, text, *args, **options):
    return perun("import", "--name", name, *args, "-", input=text, **options)


def many_stacks(count, prefix="f"):
    return {f"main;{prefix}{i}": i + 1 for i in range(count)}


def text_of(stacks):
    return "".join(f"{stack} {count}\n" for stack, count in stacks.items())
