"""Asks the real parser about commands and options."""

import re

NO_OPTION = "--no-such-option"


def commands_of(perun, *outer):
    return re.findall(r"^  ([a-z+]+)  +\S", perun(*outer, "--help").stdout, re.MULTILINE)


def all_commands(perun):
    return [[name] for name in commands_of(perun)] + [
        ["fleet", name] for name in commands_of(perun, "fleet")]


def options_of(perun, *command):
    """{option: whether it takes a value}, for the long and the short ones that --help lists."""
    rows = re.findall(r"^  (?:(-\w),|   ) (--\S+) (\S?)", perun(*command, "--help").stdout,
                      re.MULTILINE)
    return {name: bool(value) for *names, value in rows for name in names if name}


def assert_accepts(perun, command, options):
    """Nothing is run, as the parser stops at --help.

    NO_OPTION is refused unless it is a value. So the line fails if a flag takes the word after it,
    or if an option with a value does not.
    """
    words = [word for name, has_value in options.items()
             for word in ([name] if has_value else [name, "--store"]) + [NO_OPTION]]
    assert perun(*command, *words, "--help").stdout.startswith("usage: ")
