"""The risk of a source change, from git and real recordings."""

import json
import shutil

import pytest

from support.perun import BINARIES, Perun
from support.programs import output_of
from support.repository import Repository
from support.store import add

SOURCE = """\
#include <stdlib.h>
#define ROUNDS 20000
unsigned sum;
static unsigned mix(unsigned value)
{
    for (int i = 0; i < 8; i++)
        value = value * 31 + (value >> 3);
    return value;
}
void unused(void)
{
    sum = 1;
}
static void parse(void)
{
    if (sum == 77) {
        sum += 5;
    }
    for (int round = 0; round < ROUNDS; round++) {
        sum += mix(round);
    }
}
static void print(void)
{
    for (int round = 0; round < ROUNDS; round++)
        sum ^= round;
}
int main(int argc, char **argv)
{
    (argc > 1 ? print : parse)();
    return 0;
}
"""
FILE = 'my "app".c'
COSTLY = "for (int k = 0; k < 20; k++) free(malloc(k));\n"


def before(line, code, source=SOURCE):
    assert source.count(line) == 1
    return source.replace(line, code + line)


HOT = before("        sum += mix(round);", COSTLY)


def record(perun, name, *arguments, flag="-g"):
    output_of("gcc", flag, "-o", "app", FILE, cwd=perun.directory)
    perun("record", "--with", "valgrind", "--name", name, "--", "./app", *arguments)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    perun = Perun(BINARIES["plain"], tmp_path_factory.mktemp("predict"))
    Repository(perun).commit(files={FILE: SOURCE, "Makefile": ""})
    record(perun, "parsing")
    record(perun, "printing", "print")
    return perun.directory


@pytest.fixture
def project(perun, recorded):
    shutil.copytree(recorded, perun.directory, dirs_exist_ok=True)
    return Repository(perun)


def predict(perun, source, *args):
    perun.write(FILE, source)
    return {benchmark["name"]: benchmark
            for benchmark in perun.json("predict", *args)["benchmarks"]}


def test_names_the_benchmark_the_place_and_the_reason(perun, project):
    found = predict(perun, HOT)
    assert found["parsing"]["risk"] > 0.8 and found["printing"]["risk"] == 0
    reason = found["parsing"]["reasons"][0]
    assert (reason["function"], reason["file"], reason["line"]) == ("parse", FILE, 20)
    text = perun("predict").stdout
    assert "a loop and an allocation" in text and text.endswith("\nRun: parsing\n")


def test_a_new_function_counts_where_it_is_called(perun, project):
    def added_work(body):
        source = before("void unused", f"static void audit(void)\n{{\n{body}}}\n")
        found = predict(perun, before("        sum += mix(round);", "audit();\n", source))
        return found["parsing"]["features"]["added_work"]
    assert added_work(COSTLY) > 100 * added_work("sum++;\n") > 0


def test_the_same_text_is_harmless_on_lines_that_never_run(perun, project):
    assert not predict(perun, before("        sum += 5;", COSTLY))["parsing"]["run"]
    assert predict(perun, before("    sum = 1;", COSTLY))["parsing"]["risk"] == 0


def test_hot_code_may_be_renamed_and_commented(perun, project):
    assert not predict(perun, SOURCE.replace("value", "state"))["parsing"]["run"]
    perun.write(FILE, before("        sum += mix(round);", f"/* {COSTLY} */\n"))
    assert perun("predict").stdout == "The change edits the code of no function.\n"


def test_repeated_calls_are_estimated_as_they_then_measure(plain_perun, recorded):
    perun = plain_perun
    shutil.copytree(recorded, perun.directory, dirs_exist_ok=True)
    found = predict(perun, before("        sum += mix(round);",
                                  "for (int k = 0; k < 3; k++) mix(round);\n"))["parsing"]
    assert "calling mix more often" in perun("predict").stdout
    record(perun, "changed")
    base, target = (perun.json("report", name)["metrics"][0]["total"]
                    for name in ("parsing", "changed"))
    assert found["features"]["repeated_calls"] == pytest.approx(target / base - 1, rel=0.15)


def test_ranges_and_lines_that_moved_since_the_profile(perun, project):
    expected = predict(perun, HOT)["parsing"]["features"]
    project.commit(files={FILE: "\n" * 4 + SOURCE})
    project.commit(files={FILE: "\n" * 4 + HOT})
    project.git("config", "diff.external", "false")
    (perun.directory / "below").mkdir()
    for spelled in ("HEAD~1", "HEAD~1..", "HEAD~1..HEAD", "HEAD~1...main"):
        done = perun("predict", "--json", spelled, cwd=perun.directory / "below")
        assert json.loads(done.stdout)["benchmarks"][0]["features"] == expected
        assert "stand in" in done.stderr
    assert not perun.json("predict", "HEAD...HEAD~1")["functions"]
    assert "unknown revision 'nope'" in perun.refuses("predict", "nope..HEAD")
    assert "matches 'x*'" in perun.refuses("predict", "--profile", "x*")


def test_says_what_it_does_not_judge(perun, project):
    perun.write(FILE, SOURCE.replace("20000", "90000"))
    perun.write("Makefile", "CFLAGS = -O0\n")
    done = perun("predict", "--json", status=3)
    assert "1 changed line outside functions" in done.stderr and "1 changed file" in done.stderr
    assert json.loads(done.stdout)["risk"] is None


def test_lines_are_followed_through_a_rename_and_a_new_layout(perun, project):
    expected = predict(perun, HOT)["parsing"]["features"]
    perun.write(FILE, SOURCE)
    project.git("mv", FILE, "renamed é.tcc")
    project.commit()
    perun.write("renamed é.tcc", HOT.replace("    ", "\t").replace("\n", "\r\n"))
    found = perun.json("predict", "--profile", "parsing")
    assert found["benchmarks"][0]["features"] == expected
    assert all("stand in" in warning for warning in found["warnings"])


def test_a_changed_signature_is_not_called_harmless(perun, project):
    perun.write(FILE, SOURCE.replace("(unsigned value)", "(volatile unsigned value)"))
    assert "1 changed line outside" in perun("predict", status=3).stderr


def test_code_that_moves_to_another_file(perun, project):
    start, end = SOURCE.index("static void parse"), SOURCE.index("static void print")
    perun.write(FILE, SOURCE[:start] + SOURCE[end:])
    perun.write("parse.c", SOURCE[start:end])
    assert "1 untracked source file" in perun("predict", status=3).stderr
    project.git("add", "-N", "parse.c")
    assert perun.json("predict")["risk"] == 0
    perun.write("parse.c", HOT[start:end + len(COSTLY)])
    done = perun("predict", status=3)
    assert "1 function that changed and moved" in done.stderr and "parse has moved" in done.stdout


def test_without_git_a_profile_or_lines(plain_perun):
    perun = plain_perun
    assert "no repository" in perun.refuses("predict")
    assert "needs a git repository" in perun.refuses("predict", "--train")
    Repository(perun).commit(files={FILE: SOURCE})
    perun.write(FILE, HOT)
    done = perun("predict", status=3)
    assert "no profile" in done.stderr and "parse gains a loop" in done.stdout
    perun.write(FILE, SOURCE)
    record(perun, "parsing", flag="-g0")
    perun.write(FILE, HOT)
    done = perun("predict")
    assert "build with -g" in done.stderr and "Run: parsing" in done.stdout


def test_learns_what_matters_in_this_history(plain_perun):
    """Here a changed constant doubles the cost, and added code never matters."""
    perun = plain_perun
    repository = Repository(perun)

    def source(constant, statements):
        return f"int f(int a)\n{{\na *= {constant};\n\n" + "a += a;\n" * statements + "}\n"

    for step in range(23):
        repository.commit(files={"f.c": source(step // 2, (step + 1) // 2)})
        add(perun, "app", f"main;f {1000 * 2 ** (step // 2)}\n")
        if step == 5:
            assert "2 are regressions and 3 are not" in perun("predict", "--train", status=3).stderr
    perun.write("f.c", source(99, 11))
    shipped = perun.json("predict")
    learned = perun.json("predict", "--train")
    assert (learned["changes"], learned["regressions"]) == (22, 11)
    assert (learned["roc_auc"]["trained"], learned["roc_auc"]["baseline"]) == (1, 0.5)
    own = perun.json("predict")
    assert own["model"] == learned["model"] and own["risk"] > 0.8 > shipped["risk"]
    assert own["benchmarks"][0]["reasons"][0]["feature"] == "changed_number"
    assert perun.json("predict", "--model", "shipped") == shipped
    assert perun("predict", "--train", "HEAD~8", status=3)

    # A late benchmark of the oldest commits, with opposite results, is not the newest third.
    for step in range(5):
        repository.git("checkout", "--force", f"main~{22 - step}")
        add(perun, "late", f"main;f {1000 * 2 ** ((step + 1) // 2)}\n")
    learned = perun.json("predict", "--train")
    assert (learned["changes"], learned["roc_auc"]["trained"]) == (26, 1)


def test_model_files(perun, project):
    perun.write("model", "\ufeff# mine\r\n\r\nbias 0\r\n")
    assert predict(perun, HOT, "--model", "model")["parsing"]["risk"] == 0.5
    for text, cause in (("bias 1\nluck 1 0 1\n", "line 2: unknown feature 'luck'"),
                        ("bias nan\n", "no usable number"), ("", "no model"),
                        ("bias 1\nadded_work 1 0 0\n", "deviation")):
        assert cause in perun.refuses("predict", "--model", perun.write("model", text))
