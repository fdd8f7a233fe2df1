"""The pages of the manual, and the commands on them."""

import re
import shlex

from support.perun import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCED = re.compile(r"^```\w*\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
PROGRAMS = r"sudo|perun|perf|valgrind|make|eval|echo|until|sqlite3|strace|contrib/\S+"


def prose(page):
    return re.sub(r"^    .*\n", "", FENCED.sub("", PAGES[page].read_text()), flags=re.MULTILINE)


def examples(page):
    """The shell commands in the page's indented blocks."""
    text = re.sub(r"\\\n +|\n    > ", " ", PAGES[page].read_text())
    return re.findall(rf"^    (?:\$ )?((?:{PROGRAMS})(?: .*)?)$", text, re.MULTILINE)


def code_spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def uses_of_perun(line):
    """The words after each 'perun' that starts a command in a line of shell, or is its CC."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if word in ("&&", "||", "|", ";", "&", ">"):
            commands.append([])
        elif re.match(r"(CC|CXX)=perun ", word):
            yield word.split()[1:]
        elif commands[-1] or word != "sudo":
            commands[-1].append(word)
    yield from (words[1:] for words in commands if words[:1] == ["perun"])
