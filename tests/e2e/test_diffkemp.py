"""DiffKemp's findings in a diff, on a page and in an explanation."""

import gzip

from support.diffkemp import FUNCTIONS, SYSCTL

STACKS = ("entry;vfs_read;verify_area.isra.0;check_range 500\n"
          "entry;vfs_read;verify_area.isra.0;check_range;walk {}\n"
          "entry;take_lock 800\nentry;vfs_readv 900\n")
UNKNOWN = {"status": "unknown"}


def changed(itself, *callees):
    return {"status": "changed", "itself": itself, "callees": list(callees)}


MARKS = {"vfs_read": changed(True, "check_range"), "check_range": changed(True),
         "verify_area.isra.0": changed(False, "check_range"),
         "take_lock": changed(False, "SPIN_LIMIT"),
         "entry": UNKNOWN, "walk": UNKNOWN, "vfs_readv": UNKNOWN}


def words(perun, findings=FUNCTIONS):
    (perun.directory / "out").mkdir(exist_ok=True)
    perun.write("out/diffkemp-out.yaml", findings)
    return ("--diffkemp", "out", perun.write("a", STACKS.format(1000)),
            perun.write("b", STACKS.format(5000)))


def marks(perun, findings):
    return {row["name"]: row["semantic"]
            for row in perun.json("diff", *words(perun, findings))["functions"]}


def test_marks_however_the_file_was_saved(perun):
    for saved in (FUNCTIONS, "\ufeff# note\r\n" + FUNCTIONS.replace("\n", "\r\n"),
                  FUNCTIONS.encode("utf-16"), gzip.compress(FUNCTIONS.encode())):
        assert marks(perun, saved) == MARKS
    assert marks(perun, SYSCTL) == {**dict.fromkeys(MARKS, UNKNOWN), "take_lock": changed(True)}


def test_text_and_page_never_say_equal(plain_perun, page):
    text = plain_perun("diff", *words(plain_perun)).stdout
    shown = page(plain_perun, "diff", *words(plain_perun))
    assert {row["Function"]: row["DiffKemp"] for row in shown.rows("#semantic table")} == {
        "vfs_read": "changed itself, and through check_range", "check_range": "changed itself",
        "verify_area.isra.0": "changed through check_range",
        "take_lock": "changed through SPIN_LIMIT"}
    for output in text, shown.text("#semantic"):
        assert "changed through SPIN_LIMIT" in output
        assert "may differ too" in output and "equal" not in output


def test_a_cause_has_its_mark_and_place(perun):
    arguments = words(perun)
    perun.write("b", STACKS.format(1000) + "entry;vfs_read;verify_area.isra.0;check_range 4000\n")
    [cause] = perun.json("explain", *arguments)["causes"]
    assert (cause["function"], cause["semantic"], cause["file"], cause["first_line"]) == (
        "check_range", changed(True), "fs/range.c", 5)
    [cause] = perun.json("explain", *words(perun))["causes"]
    assert (cause["function"], cause["semantic"], cause["code"]) == ("walk", UNKNOWN, "unknown")


def test_findings_for_another_program_draw_a_warning(perun):
    done = perun("diff", *words(perun, SYSCTL.replace("take_lock", "other")))
    assert "names no function" in done.stderr


def test_bad_files(perun):
    bomb = ("c: &c [" + "{name: f}," * 500 + "]\n"
            "d: &d [" + "{function: f, new-callstack: *c}," * 500 + "]\n"
            "results: [" + "{function: g, diffs: *d}," * 500 + "]\n")
    for text, cause in [
            ("", "empty"), ("main;f 1\n", "line 1: expected a list 'results'"),
            ("results:\n- function: f\n", "line 2: expected a list 'diffs'"),
            ("results: [\n", "line 2"), (FUNCTIONS + SYSCTL, "only once"),
            (FUNCTIONS + "---\n" + SYSCTL, "second document"),
            ("[" * 100000, "nested deeper"), (bomb, "aliases")]:
        message = perun.refuses("diff", *words(perun, text))
        assert cause in message and "out/diffkemp-out.yaml" in message
    assert "only if it finds a difference" in perun.refuses("diff", "--diffkemp", "none", "a", "b")
