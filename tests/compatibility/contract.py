"""Reads today's options and JSON keys. Run it before a release, to add the new ones to the pins:

    PYTHONPATH=tests python3 tests/compatibility/contract.py

It never removes or changes a pin.
"""

import json
import re
import shutil
import tempfile
import textwrap
from pathlib import Path

from support.options import all_commands, options_of
from support.perun import BINARIES, Perun
from support.programs import output_of
from support.repository import Repository
from support.store import add

HERE = Path(__file__).parent
SOURCE = "int sum;\nvoid f(void)\n{\n\tsum += 1;\n}\nint main(void)\n{\n\tf();\n}\n"
CALLGRIND = ("events: Ir\nfl=a.c\nfn=main\n8 10\ncfn=f\ncalls={0} 2\n8 {0}00\n"
             "fn=f\n4 {0}00\n")
MEMCHECK = """<?xml version="1.0"?><valgrindoutput><protocolversion>4</protocolversion>
<protocoltool>memcheck</protocoltool><error><unique>0x0</unique><kind>InvalidRead</kind>
<stack><frame><fn>{}</fn></frame></stack></error></valgrindoutput>"""


def read_pins(name):
    """{heading: [word]}, from blocks of a heading and indented words."""
    blocks = re.findall(r"^([^#\s].*)\n((?:    .*\n)*)", (HERE / name).read_text(), re.MULTILINE)
    return {heading: words.split() for heading, words in blocks}


def add_pins(name, today):
    pins = read_pins(name)
    text = "".join(re.findall(r"^#.*\n", (HERE / name).read_text(), re.MULTILINE))
    for heading in {**pins, **today}:
        words = " ".join(dict.fromkeys(pins.get(heading, []) + today.get(heading, [])))
        lines = textwrap.wrap(words, 96, break_on_hyphens=False, break_long_words=False)
        text += f"\n{heading}\n" + "".join(f"    {line}\n" for line in lines)
    (HERE / name).write_text(text)


def keys_of(value, path=""):
    """Each PATH:TYPE in a JSON value. The type of null and of an empty list is 'any'."""
    if isinstance(value, dict):
        return [key for name, inner in value.items() for key in keys_of(inner, f"{path}.{name}")]
    if isinstance(value, list) and value:
        return [key for inner in value for key in keys_of(inner, f"{path}[]")]
    kind = {bool: "boolean", int: "number", float: "number", str: "text"}.get(type(value), "any")
    return [f"{path.removeprefix('.')}:{kind}"]


def with_any(keys):
    """Those keys, and the pins of type 'any' that they and their parents meet."""
    return {*keys} | {key[:end.start()] + ":any" for key in keys
                      for end in re.finditer(r"\[\]|:\w+$", key)}


def make_profiles(perun):
    """The sample store, in a repository in which 'app' got slower, and some files."""
    shutil.copy(HERE / "format-1.db", perun.store)
    repository = Repository(perun)
    repository.commit("Start", {"a.c": SOURCE})
    add(perun, "app", CALLGRIND.format(1))
    repository.commit("Call more", {"a.c": SOURCE.replace("f();", "f(); f();")})
    add(perun, "app", CALLGRIND.format(2))
    perun.write("a.c", SOURCE.replace("f();", "f(); f(); f();"))
    output_of("gcc", "-o", "program", "a.c", cwd=perun.directory)
    for name, content in {
            "old": "main;f.isra.0 1000\nmain;g 1000\nmain;gone;away 40\n",
            "new": "main;f 5000\nmain;g 1000\nmain;h 900\n",
            "old.xml": MEMCHECK.format("f"), "new.xml": MEMCHECK.format("g"),
            "properties": 'early: always not marker("done")\nAG not fn("scale")\ntotal < 1ns\n',
            "graph": "DIRECT CALL SITES\n10 15 20\n20 25 30\n\nFUNCTIONS\n10 main\n20 f\n30 g\n",
            "traces": "ST: 25 15\n"}.items():
        perun.write(name, content)


def json_keys(perun, line):
    command, *rest = line.split()
    done = perun(command, "--json", *rest, status=None)
    assert done.returncode != 2, done.stderr
    return keys_of(json.loads(done.stdout))


def main():
    with tempfile.TemporaryDirectory() as directory:
        perun = Perun(BINARIES["plain"], Path(directory))
        add_pins("options.txt", {
            " ".join(command): [name + "=" * has_value
                                for name, has_value in options_of(perun, *command).items()]
            for command in all_commands(perun)})
        make_profiles(perun)
        today, by_command = {}, {}
        for line in read_pins("json-keys.txt"):
            command = line if line.startswith("query") else line.split()[0]
            keys, earlier = json_keys(perun, line), by_command.setdefault(command, set())
            typed = {key for key in keys if not key.endswith(":any")}
            implied = earlier | with_any(typed) - typed
            today[line] = [key for key in keys if key not in implied]
            earlier |= with_any(keys)
        add_pins("json-keys.txt", today)


if __name__ == "__main__":
    main()
