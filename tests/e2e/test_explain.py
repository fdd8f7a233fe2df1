"""'perun explain' on real recordings of commits in a real repository, and on folded stacks."""

import pytest
from pytest import approx

from support.programs import output_of
from support.repository import Repository

SOURCE = """\
static volatile unsigned sink;
static unsigned width(void)
{
    return 50;
}
static void hash(unsigned bytes)
{
    for (unsigned i = 0; i < bytes; i++)
        sink += i;
}
static void parse(void)
{
    for (int i = 0; i < 400; i++)
        sink ^= i;
}
static void lookup(void)
{
    hash(width());
}
int main(int count, char **words)
{
    for (int round = 0; round < (count > 1 ? 30000 : 200); round++) {
        for (int i = 0; i < 2; i++)
            lookup();
        parse();
    }
}
"""
MORE_CALLS, SLOWER, WIDER = ("i < 2;", "i < 20;"), ("i < 400;", "i < 1200;"), ("n 50;", "n 500;")


class Project:
    def __init__(self, perun, *options, level="-O0"):
        self.perun, self.options, self.level, self.source = perun, options, level, SOURCE
        self.repository = Repository(perun)
        self.repository.commit("Begin", {"app.c": SOURCE})
        self.record("base")

    def edit(self, change, subject=None):
        self.source = self.source.replace(*change)
        self.perun.write("app.c", self.source)
        return subject and self.repository.commit(subject, {"app.c": self.source})

    def record(self, name):
        output_of("gcc", self.level, "-g", "-o", "app", "app.c", cwd=self.perun.directory)
        self.perun("record", "--name", name, *self.options)

    def causes(self, *options):
        return self.perun.json("explain", *options, "base", "target")["causes"]


@pytest.fixture
def counted(plain_perun):
    return Project(plain_perun, "--with", "valgrind", "--", "./app")


def explained(perun, before, after, *options):
    return perun.json("explain", *options, perun.write("a", before), perun.write("b", after))


def names(causes):
    return [cause["function"] for cause in causes]


def test_more_calls_and_slower_calls_have_their_own_commits(counted, page):
    looping = counted.edit(MORE_CALLS, "Look up more")
    parsing = counted.edit(SLOWER, "Parse <b>more</b>")
    counted.edit(("static void hash", "/* Idle. */ static void hash"), "Comment")
    counted.record("target")
    main, parse = counted.causes()
    assert [(cause["function"], cause["kind"], cause["commit"], cause["file"], cause["first_line"])
            for cause in (main, parse)] == [("main", "more_calls", looping, "app.c", 23),
                                            ("parse", "slower", parsing, "app.c", 13)]
    assert "main calls lookup more often (400 to 4,000" in main["reason"]
    assert "slower per call" in parse["reason"]
    [grown] = [row["target"] - row["base"]
               for row in counted.perun.json("diff", "base", "target")["functions"]
               if (row["name"], row["metric"]) == ("parse", "instructions")]
    assert parse["change"] == grown and main["share"] + parse["share"] == approx(1, abs=0.01)
    for options in ["--no-git"], ["--costs-only"], ["--metric", "instructions", "--no-git"]:
        assert [(cause["function"], cause["kind"], cause["commit"])
                for cause in counted.causes(*options)] == [("main", "more_calls", None),
                                                           ("parse", "slower", None)]
    assert f'app.c:23 in {looping[:10]} "Look up more"' in counted.perun(
        "explain", "base", "target").stdout
    assert counted.perun("explain", "target", "base").stdout.startswith("No regression")

    shown = page(counted.perun, "diff", "base", "target")
    assert shown.texts("#causes button") == ["main", "parse"]
    assert main["reason"] in shown.text("#causes") and "<b>more</b>" in shown.text("#causes")


def test_an_edit_that_is_not_committed_and_is_on_no_costly_stack(counted):
    counted.edit(WIDER)
    counted.record("target")
    [cause] = counted.causes()
    assert (cause["function"], cause["kind"], cause["first_line"], cause["commit"]) == (
        "width", "nearby", 4, None)
    assert cause["effects"][0]["function"] == "hash"
    assert names(counted.causes("--costs-only")) == ["hash"]


def test_a_new_loop_bound_changes_the_hash_of_optimised_code(plain_perun):
    project = Project(plain_perun, "--with", "valgrind", "--", "./app", level="-Og")
    project.edit(SLOWER)
    project.record("target")
    assert [(cause["function"], cause["code"]) for cause in project.causes("--no-git")] == [
        ("parse", "recompiled")]


def test_a_deletion_has_a_commit(counted):
    counted.edit(("        parse();", "        if (round < 9)\n            parse();"), "Guard")
    counted.record("base")
    removal = counted.edit(("        if (round < 9)\n", ""), "Drop the guard")
    counted.repository.commit("Later", {"other.c": "int other(void) { return 1; }"})
    counted.record("target")
    assert [(cause["function"], cause["commit"]) for cause in counted.causes()] == [
        ("main", removal)]


def test_samples_lead_to_the_edited_caller(plain_perun):
    project = Project(plain_perun, "-F", "2000", "--", "./app", "long")
    commit = project.edit(("i < 2;", "i < 100;"), "Look up more")
    project.record("target")
    found = plain_perun.json("explain", "base", "target")
    assert (found["causes"][0]["function"], found["causes"][0]["commit"]) == ("main", commit)
    assert any("No call counts" in note for note in found["notes"])
    by_costs = plain_perun.json("explain", "--costs-only", "base", "target")
    assert not any("No source lines" in note for note in by_costs["notes"])
    assert "No git diff: --costs-only was given." in by_costs["notes"]


BEFORE = ("main;load 1000\nmain;load;read 2000\nmain;load;hash 1000\n"
          "main;save;hash 1000\nmain;save 5000\nmain;idle 3000\nmain;wait 3000\nmain;poll 900\n")


@pytest.mark.parametrize("after, function, kind", [
    (BEFORE + "main;load 3000\nmain;load;read 6000\nmain;load;hash 3000\n", "main", "more_calls"),
    (BEFORE + "main;load;hash 4000\n", "load", "more_calls"),
    (BEFORE + "main;load;hash 4000\nmain;save;hash 4000\n", "hash", "slower"),
    (BEFORE + "main;load 4000\n", "load", "slower"),
    (BEFORE + "main;save;log;write 4000\nmain;save;log 500\n", "save", "new_call"),
], ids=["in proportion", "under one caller", "under all", "own code", "new callee"])
def test_what_costs_alone_tell(perun, after, function, kind):
    found = explained(perun, BEFORE, after)
    [cause] = found["causes"]
    assert (cause["function"], cause["kind"], cause["share"]) == (function, kind, 1)
    assert cause["change"] == found["target"] - found["base"]
    assert [note.split(":")[0] for note in found["notes"][:2]] == ["No call counts", "No git diff"]


def test_noise_has_no_cause(perun):
    found = explained(perun, "main;a 100\nmain;b 90\n", "main;a 112\nmain;b 95\n")
    assert (found["causes"], found["regression"]) == ([], False)
    assert found["summary"].startswith("No clear regression")
    assert [(suspect["function"], suspect["change"]) for suspect in found["suspects"]] == [
        ("a", 12), ("b", 5)]
    text = perun("explain", "a", "b").stdout
    assert "Suspects, within the noise" in text and "a: self cost 100 to 112" in text
    same = explained(perun, BEFORE, BEFORE)
    assert same["summary"].startswith("No regression") and same["suspects"] == []


def import_commits(perun, before, after, edited):
    repository = Repository(perun)
    for name, source, stacks in ("base", SOURCE, before), ("target", edited, after):
        repository.commit(name, {"app.c": source, "run": stacks})
        perun("import", "--name", name, "run")


@pytest.mark.parametrize("order", [1, -1])
def test_two_edits_where_stacks_skip_the_caller_of_leaves(perun, order):
    def stacks(hashing, parsing):
        lines = ["start;main 50\n", f"start;hash {hashing}\n", f"start;parse {parsing}\n"]
        return "".join(lines[::order])
    import_commits(perun, stacks(1000, 1000), stacks(10000, 3000),
                   SOURCE.replace(*SLOWER).replace(*MORE_CALLS))
    assert [(cause["function"], cause["change"])
            for cause in perun.json("explain", "base", "target")["causes"]] == [("main", 9000),
                                                                                ("parse", 2000)]


def test_edited_suspects_come_first_and_do_not_head_the_page(perun, page):
    import_commits(perun, "main;hash 100\nmain;parse 90\n", "main;hash 112\nmain;parse 89\n",
                   SOURCE.replace(*SLOWER))
    found = perun.json("explain", "base", "target")
    assert (found["causes"], found["regression"]) == ([], False)
    assert [(suspect["function"], suspect["first_line"]) for suspect in found["suspects"]] == [
        ("parse", 13), ("hash", None)]
    assert names(perun.json("explain", "--no-git", "base", "target")["suspects"]) == ["hash"]
    assert page(perun, "diff", "base", "target").texts("#causes") == []


def test_a_slower_machine_is_left_out(perun):
    slower = "".join(f"{line.split()[0]} {int(line.split()[1]) * 11 // 10}\n"
                     for line in BEFORE.splitlines())
    found = explained(perun, BEFORE, slower + "main;idle 4000\n")
    assert found["drift"] == approx(1.1)
    assert [(cause["function"], cause["change"]) for cause in found["causes"]] == [
        ("idle", approx(4000))]


def test_runs_that_vary_give_a_suspect_and_no_verdict(perun):
    def runs(name, extra, speeds):
        for speed in speeds:
            costs = {"a": 3000 + extra, "b": 3000, "c": 2000, "d": 1000}
            perun("import", "--name", name, perun.write("run", "".join(
                f"main;{leaf} {int(cost * speed)}\n" for leaf, cost in costs.items())))
    runs("base", 0, (1, 2))
    runs("same", 0, (1.9,))
    runs("worse", 4000, (1.2,))
    assert perun.json("explain", "base", "same")["causes"] == []
    found = perun.json("explain", "base", "worse")
    assert found["verdict"] == "unclear" and names(found["causes"] + found["suspects"])[0] == "a"


def test_deep_stacks_and_odd_names(perun):
    stack = ";".join(f"f{i % 50}" for i in range(20000))
    explained(perun, f"{stack};\x1b[2J%s 1000\n", f"{stack};\x1b[2J%s 9000\n")
    text = perun("explain", "a", "b").stdout
    assert "1. \\x1b[2J%s" in text and "\x1b" not in text
    assert "--shares" in perun.refuses("explain", "--shares", "a", "b")
    assert "nothing" in perun.refuses("explain", "--metric", "nothing", "a", "b")


def test_the_main_of_a_test_is_not_the_programs(plain_perun):
    repository = Repository(plain_perun)
    for name, cost in ("base", 10), ("target", 900):
        repository.commit(name, {"unit_test.c": f"int main(void) {{ return {cost}; }}\n"})
        plain_perun("import", "--name", name, "-",
                    input=f"events: Ir\nfl=app.c\nfn=main\n3 {cost}\n")
    cause, = plain_perun.json("explain", "base", "target")["causes"]
    assert (cause["function"], cause["code"], cause["file"]) == ("main", "unedited", "app.c")
