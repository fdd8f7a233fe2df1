"""The manual's links lead somewhere, and what it names exists."""

import functools
import re

import pytest

from pages import FENCED, PAGES, code_spans, examples, prose, uses_of_perun
from support.options import all_commands, options_of
from support.perun import BINARIES, ROOT, Perun
from support.programs import output_of

SOURCE_PATH = r"(store|cli|contrib|tests|bpf|gdb-ext|perf-plugin|valgrind-tool|docs)/[\w./-]+"
GDB_COMMANDS = ["sample", "snapshot", "count", "region", "cost", "break", "attach"]


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    """{command: {option: whether it takes a value}}"""
    perun = Perun(BINARIES["plain"], tmp_path_factory.mktemp("pages"))
    return {" ".join(command): {"--help": False, **options_of(perun, *command)}
            for command in all_commands(perun)}


@functools.cache
def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


def mistakes_in(words, options):
    """What is wrong with `perun WORDS`, up to the program that it runs."""
    length = 2 if " ".join(words[:2]) in options else 1
    command, rest = " ".join(words[:length]), iter(words[length:])
    if command not in options:
        yield f"no command '{command}'"
        return
    for word in rest:
        name = word.split("=")[0]
        if word == "--":
            break
        if name in options[command]:
            if options[command][name] and name == word:
                next(rest, None)
        elif re.match(r"--\w" if command in ("cc", "c++") else r"--?[a-zA-Z]", name):
            yield f"'{command}' has no {name}"


def test_links_lead_somewhere():
    broken = []
    for page, path in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = path.parent / file if file else path
            if not target.exists() or anchor and anchor not in anchors(target.name):
                broken.append(f"{page}: {file}#{anchor}")
    assert not broken


def test_the_readme_lists_each_page_once():
    listed = re.findall(r"^\| \[(.*?)\]\(docs/\1\) \|", prose("README.md"), re.MULTILINE)
    assert {*listed} == {*PAGES} - {"README.md"} and len(listed) == len({*listed})


def test_the_paths_that_are_named_exist():
    assert not [f"{page}: {span}" for page in PAGES for span in code_spans(page)
                if re.fullmatch(SOURCE_PATH, span) and not (ROOT / span).exists()]


def test_the_functions_of_the_library_exist():
    named = {*re.findall(r"perun_\w+\(", prose("library.md"))}
    assert named and named <= {*re.findall(r"perun_\w+\(", (ROOT / "store/perun.h").read_text())}


def test_commands_and_options_exist(options):
    assert [*mistakes_in("record --name --x --repaet 2 -- ls -l".split(), options)] == [
        "'record' has no --repaet"]
    mistakes, count = [], 0
    for page in PAGES:
        uses = [words for line in examples(page) for words in uses_of_perun(line)]
        for span in code_spans(page):
            if re.match(r"(sudo )?perun [a-z]", span):
                uses += uses_of_perun(span)
            elif span.split()[0] in {*options} - {"cc", "c++", "gdb", "diff"} and " --" in span:
                uses.append(span.split())
        for words in uses:
            if words and words[0] not in ("COMMAND", "--help", "--version", *GDB_COMMANDS):
                mistakes += [f"{page}: {mistake}" for mistake in mistakes_in(words, options)]
        count += len(uses)
    assert count > 200 and not mistakes


def test_the_options_of_the_commands_in_gdb_exist(plain_perun):
    lines = re.findall(r"^    \(gdb\) perun (\w+)(.*)", PAGES["gdb.md"].read_text(), re.MULTILINE)
    asked = [word for command, _ in lines
             for word in ("--ex", "echo @@\\n", "--ex", f"help perun {command}")]
    helps = output_of(plain_perun.binary, "gdb", "--batch", *asked,
                      env=plain_perun.environment).split("@@")[1:]
    assert len(helps) == len(lines) > 0
    for (command, rest), text in zip(lines, helps):
        assert f"perun {command}" in text
        assert {*re.findall(r"--[\w-]+", rest)} <= {*re.findall(r"--[\w-]+", text)}


def test_the_guide_quotes_the_code_that_is_built():
    code = "".join(path.read_text() for path in ROOT.glob("docs/examples/*.c"))
    quoted = [block for block in FENCED.findall(PAGES["extending.md"].read_text())
              if not block.startswith("\t&")]
    assert quoted and not [block for block in quoted if block not in code]
