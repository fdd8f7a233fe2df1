"""The HTML report's view of one function: source lines, runs and history."""

import base64
import os
import re
import zlib

import pytest

from support.repository import Repository
from support.store import add

SOURCE = b"int work(void)\n{\n\treturn a</script><b>\xff;\n}\n"


def counts(path, costs):
    lines = "".join(f"{line} {cost}\n" for line, cost in costs.items())
    return f"# callgrind format\nevents: Ir\nfl={path}\nfn=work\n{lines}"


def unpacked(perun, *args, **options):
    text = perun("report", "--html", "-", *args, **options).stdout
    return zlib.decompress(base64.b64decode(re.search(r'octet-stream">([^<]*)', text)[1]))


def test_lines_of_both_sides_share_one_text(perun, page):
    (perun.directory / "src").mkdir()
    os.utime(perun.write("src/work.c", SOURCE), (0, 0))
    perun.write("before", counts("/build/work.c", {2: 5, 3: 100}))
    perun.write("after", counts("/build/work.c", {3: 400}))
    shown = page(perun, "diff", "--source-dir", "src", "before", "after", at="view=function")
    assert [tuple(row.values()) for row in shown.rows(".source")] == [
        ("", "", "1", "int work(void)"), ("5", "", "2", "{"),
        ("100", "400", "3", "\treturn a</script><b>\ufffd;"), ("", "", "4", "}")]
    shown = page(perun, "diff", "--source-dir", "src", "--no-source", "before", "after",
                 at="view=function")
    assert shown.texts(".source td") == ["5", "2", "", "100", "3", "", "400", "3", ""]


@pytest.mark.parametrize("path, is_embedded", [
    ("work.c", True), ("{top}/project/work.c", True), ("{top}/outside.c", False),
    ("../outside.c", False), ("link.c", False), (".env", False), ("{top}/project2/work.c", False)])
def test_source_comes_only_from_own_directories(perun, path, is_embedded):
    project = perun.directory / "project"
    for name in "project/work.c", "project/.env", "project2/work.c", "outside.c":
        (perun.directory / name).parent.mkdir(exist_ok=True)
        perun.write(name, "the text\n")
    (project / "link.c").symlink_to("../outside.c")
    profile = perun.write("profile", counts(path.format(top=perun.directory), {1: 7}))
    assert (b"the text" in unpacked(perun, profile, cwd=project)) == is_embedded
    assert b"the text" not in unpacked(perun, "--no-source", profile, cwd=project)


def test_the_home_directory_is_no_source_directory(perun):
    perun.write("notes", "the text\n")
    profile = perun.write("profile", counts("notes", {1: 7}))
    assert b"the text" not in unpacked(perun, profile)
    assert b"the text" in unpacked(perun, "--source-dir", ".", profile)


def test_an_older_side_gets_its_source_from_git(perun, page):
    repository = Repository(perun)
    for text, line in ("first();\n", 1), ("second();\nthird();\n", 2):
        repository.commit(files={"work.c": text})
        add(perun, "app", counts("work.c", {line: 10 * line}))
    os.utime(perun.directory / "work.c", (2**32, 2**32))
    shown = page(perun, "diff", "--source-dir", ".", "app@HEAD~1", "app@HEAD", at="view=function")
    assert shown.texts(".source .code") == ["first();", "second();", "third();"]
    assert shown.texts(".source .heat") == ["10", "", "20"] and not shown.texts("#source .note")


def test_runs_and_history(perun, page):
    repository = Repository(perun)
    for step in range(10):
        repository.commit(f"Step <i>{step}")
        for run in range(2):
            add(perun, "app", f"main;parse {(10000 if step < 5 else 15000) + 10 * run}\nmain 900\n")
    shown = page(perun, "diff", "app@HEAD~6", "app@HEAD", at="view=function")
    assert shown.texts("#runs circle") == ["10,000", "10,010", "15,000", "15,010"]
    [log] = perun.json("log", "--function", "parse")["profiles"]
    assert shown.texts("#history circle") == [
        f"{point['commit'][:8]} {point['subject']}: {point['value']:,.0f}"
        for point in log["points"][::-1]]
    commit = repository.git("rev-parse", "HEAD~4")
    assert shown.text("#history .note") == f"Got worse at {commit[:8]} Step <i>5"
