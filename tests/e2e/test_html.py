"""The HTML report in Chromium: its numbers against --json, and its controls."""

import random
import shutil
from collections import Counter

import pytest
from pytest import approx

from support.samples import folded_text, random_stacks
from support.simulation import run_text
from support.store import add

BEFORE = "main;old 3000\nmain;kept 1000\nmain;parse;grew 1000\nmain;parse;noisy 500\n"
AFTER = "main;fresh 5000\nmain;kept 1000\nmain;parse;grew 3000\nmain;parse;noisy 530\n"
TABS = ["Overview", "Flame graph", "Functions", "Stacks", "Details"]


def pair(perun, before=BEFORE, after=AFTER):
    return perun.write("before", before), perun.write("after", after)


def hue(box):
    red, _, blue = bytes.fromhex(box["fill"][1:])
    return "orange" if red > blue + 20 else "blue" if blue > red + 20 else "grey"


def test_the_first_screen_has_the_answer(perun, page):
    pair(perun)
    shown = page(perun, "diff", "--exact", "before", "after")
    [metric] = perun.json("diff", "--exact", "before", "after")["metrics"]
    assert shown.text("h1") == "weight got worse: +73.3%"
    interval = f"+{metric['low'] / 55:.0f} to +{metric['high'] / 55:.0f}%"
    assert shown.rows("#metrics table") == [
        {"Metric": "weight", "Before": 5500, "After": 9530, "Change": 4030,
         "95% interval": interval, "Verdict": "worse"}]
    assert [tuple(row.values()) for row in shown.rows("#leaders table")] == [
        ("fresh", 5000, "new", "worse"), ("old", -3000, "gone", "better"),
        ("grew", 2000, "+200.0%", "worse")]
    assert shown.texts("nav button") == TABS and not shown.texts("#losses")


def test_tables_agree_with_json(perun, page):
    generator = random.Random(1)
    for name, slowdown, runs in ("base", 1, 3), ("target", 1.5, 4):
        for _ in range(runs):
            add(perun, name, run_text(generator, slowdown))
    expected = perun.json("diff", "--stacks", "base", "target")
    shown = page(perun, "diff", "base", "target", at="view=functions", height=3000)
    rows = shown.rows()
    assert [(row["Function"], row["Verdict"]) for row in rows] == [
        (row["name"], row["verdict"]) for row in expected["functions"]]
    assert rows[0]["Verdict"] == "worse" and len(rows) > 400
    for title, key in ("Before", "base"), ("After", "target"):
        assert [row[title] for row in rows] == approx([row[key] for row in expected["functions"]])
    shown.click("#tab-stacks")
    assert {row["Stack, innermost first"]: (row["Kind"], approx(row["After"]))
            for row in shown.rows()} == {
        " ← ".join(trace["stack"][::-1]): (trace["kind"], trace["target"])
        for trace in expected["traces"]}


def test_a_report_sorts_filters_and_shows_shares(perun, page):
    perun.write("one", folded_text(random_stacks(3)))
    expected = {row["name"]: (row["self"]["weight"], row["total"]["weight"])
                for row in perun.json("report", "one")["functions"]}
    shown = page(perun, "report", "one", at="view=functions")
    assert {row["Function"]: (row["Self"], row["With callees"]) for row in shown.rows()} == expected
    totals = sorted(total for _, total in expected.values())
    for order in totals[::-1], totals:
        shown.click("#sort-total")
        assert [row["With callees"] for row in shown.rows()] == order
    shown.click("#share-1")
    assert sum(row["Self"] for row in shown.rows()) == approx(100)
    name = max(expected, key=len)
    shown.fill("#search", name.upper())
    assert [row["Function"] for row in shown.rows()] == [name]


def test_the_differential_flame_graph(plain_perun, page):
    pair(plain_perun)
    shown = page(plain_perun, "diff", "--exact", "before", "after", at="view=flame")
    widths = {"main": 15030, "+ fresh": 5000, "− old": 3000, "kept": 2000, "parse": 5030,
              "grew": 4000, "noisy": 1030}
    assert shown.shares() == approx({name: w / 15030 for name, w in widths.items()}, abs=0.001)
    assert {name: hue(shown.boxes()[name]) for name in widths} == {
        "main": "orange", "+ fresh": "orange", "− old": "blue", "kept": "grey",
        "parse": "orange", "grew": "orange", "noisy": "grey"}
    assert shown.tooltip("grew") == "weight: 1,000 → 3,000, +2,000 (+200.0%) worse"
    shown.click("#inverted-1")
    assert shown.boxes()["grew"]["y"] < shown.boxes()["parse"]["y"]
    assert [hue(shown.boxes()[name]) for name in ("grew", "noisy")] == ["orange", "grey"]
    shown.click("#inverted-")
    shown.click("#side-before")
    assert shown.shares()["old"] == approx(3000 / 5500, abs=0.001) and "fresh" not in shown.boxes()


def test_zoom_search_and_selection_live_in_the_url(plain_perun, page, tmp_path):
    pair(plain_perun)
    shown = page(plain_perun, "report", "after", at="view=flame")
    shown.click_at(*shown.place_of("parse"))
    zoomed = {"main": 1, "parse": 1, "grew": 3000 / 3530, "noisy": 530 / 3530}
    assert shown.shares() == approx(zoomed, abs=0.001)
    shown.back()
    assert "fresh" in shown.boxes()
    shown.click_at(*shown.place_of("parse"))
    shown.fill("#search", "^gr|kept")
    shown.open(tmp_path / "page.html", shown.evaluate("location.hash")[1:])
    assert shown.shares() == approx(zoomed, abs=0.001)
    assert [name for name, box in shown.boxes().items() if box["alpha"] == 1] == ["grew"]
    assert shown.text("#matched") == "Matches have 42.0%"
    shown.fill("#search", "")
    shown.click("#tab-functions")
    assert shown.text("[aria-selected=true] .name") == "parse"
    shown.click("#tab-stacks")
    assert [row["Self"] for row in shown.rows()] == [3000, 530]
    shown.click("#tab-function")
    assert shown.text("h1") == "parse"


def test_the_keyboard_reaches_everything(plain_perun, page):
    pair(plain_perun)
    shown = page(plain_perun, "report", "after")
    shown.press("2")
    for key in "ArrowDown", "ArrowDown", "ArrowRight", "Enter":
        shown.press(key)
    assert shown.shares() == approx({"main": 1, "kept": 1})
    for key in "Escape", "/", "g", "r":
        shown.press(key)
    assert "fresh" in shown.boxes() and shown.text("#matched") == "Matches have 31.5%"
    for key in "Escape", "3":
        shown.press(key)
    for key in "Home", "ArrowDown", "Enter":
        shown.press(key)
    assert shown.text("h1") == "grew"


def test_a_modified_stack_says_why(perun, page):
    pair(perun, "main;walk;walk;walk;leaf 500\nmain;sum.isra.0 90\n",
         "main;walk;leaf 500\nmain;sum 99\n")
    expected = perun.json("diff", "--stacks", "before", "after")["traces"]
    shown = page(perun, "diff", "before", "after", at="view=stacks")
    assert [(row["Kind"], row["Before"], row["After"]) for row in shown.rows()] == [
        ("modified", 90, 99), ("modified", 500, 500)]
    assert shown.texts(".reason") == [trace["reasons"][0].replace("-", " ") for trace in expected]
    shown.click("[aria-rowindex='3']")
    assert shown.texts("aside li") == ["leaf", "walk", "main", *expected[1]["base_stack"][::-1]]
    shown.click("#tab-flame")
    assert hue(shown.boxes()["leaf"]) == "grey"
    shown.click("#side-before")
    assert shown.boxes()["leaf"]["y"] == 5 * shown.boxes()["main"]["y"]


def test_dropped_detail_keeps_totals_and_significant_changes(perun, page):
    stacks = {f"main;part{i % 20};step{i % 7};leaf{i}": 1000 + i for i in range(600)}
    small = {"main;rare;deep;gone": 60, "main;rare;grew": 20}
    changed = {"main;rare;new": 70, "main;rare;grew": 120}
    pair(perun, *("".join(f"{stack} {count}\n" for stack, count in {**stacks, **own}.items())
                  for own in (small, changed)))
    shown = page(perun, "diff", "--exact", "--max-frames", "20", "before", "after")
    assert "are joined into “(left out)”" in shown.text("#losses")
    whole = sum(stacks.values())
    assert shown.tooltip("main").startswith(f"weight: {whole + 80:,} → {whole + 190:,},")
    assert "(left out)" in shown.boxes()
    shown.click("#tab-stacks")
    assert [(row["Stack, innermost first"].split()[0], row["Change"], row["Verdict"])
            for row in shown.rows()] == [("grew", 100, "worse"), ("new", 70, "worse"),
                                         ("gone", -60, "better")]
    shown.click("#tab-functions")
    shown.fill("#search", "^leaf599$")
    assert [row["After"] for row in shown.rows()] == [1599]


def test_callers_and_callees_add_up_in_recursion(perun, page):
    perun.write("one", "a;f 10\na;f;g;f;h 20\nb;f;g 40\nb;g 500\n")
    shown = page(perun, "report", "one", at="view=functions&search=^f$")
    shown.click("[role=gridcell] .link")
    assert shown.texts(".callers li") == ["b40 (57.1%)", "a30 (42.9%)"]
    assert shown.texts(".callees li") == ["g40 (57.1%)", "h20 (28.6%)", "its own code10 (14.3%)"]


def test_names_stay_text(perun, page):
    names = [b"</script><script>alert(1)</script>", b"<img src=x onerror=alert(2)>", b"<!--",
             b"caf\xe9\xff", b"__proto__", "\u202eturned\x1b[31m".encode()]
    title = "<title>&<b onload=alert(3)>"
    perun.write(title, b"".join(b"main;%s 10\n" % name for name in names))
    shown = page(perun, "report", title, at="view=functions")
    assert Counter(row["Function"] for row in shown.rows()) == Counter(
        ["main", "\\u202eturned\\x1b[31m", *(name.decode(errors="replace") for name in names[:-1])])
    assert shown.evaluate("document.title") == f"{title} - Perun"
    for key in "1245":
        shown.press(key)
    assert shown.evaluate("document.querySelectorAll('script, img').length") == 2


@pytest.mark.parametrize("text", ["only 1\n", ";".join(f"f{i}" for i in range(20000)) + " 5\n"],
                         ids=["one frame", "deep"])
def test_any_shape_and_any_fragment(perun, page, text):
    pair(perun, text, text + "other 3\n")
    shown = page(perun, "diff", "before", "after",
                 at="view=x&metric=%&function=9e9&zoom=zz.-1&stack=999999&range=5-1&search=("
                    "&sort=x")
    for key in "2345":
        shown.press(key)
        assert shown.text("nav [aria-current=true]") == TABS[int(key) - 1]
    assert shown.text("h1") == "other"


def test_a_view_without_data_is_absent(perun, page):
    perun.write("stat.csv", "12.5,msec,task-clock,12500000,100.00,0.9,CPUs utilized\n"
                            "77,,page-faults,12500000,100.00,6.1,K/sec\n")
    shown = page(perun, "report", "stat.csv")
    assert shown.rows("#metrics table")[1] == {"Metric": "page-faults", "Total": 77}
    assert not shown.texts("nav button, canvas, #search, #leaders")


def test_themes_and_a_narrow_window(plain_perun, page):
    pair(plain_perun)
    shown = page(plain_perun, "diff", "before", "after", width=360, colorScheme="dark")
    background = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] > 128"
    assert not shown.evaluate(background)
    shown.click("#theme")
    assert shown.evaluate(background)
    for key in "12345":
        shown.press(key)
        assert shown.evaluate("[document.body, document.querySelector('main')]"
                              ".every((part) => part.scrollWidth <= part.clientWidth)")


def test_a_cut_file_says_so(plain_perun, browser, tmp_path):
    pair(plain_perun)
    text = plain_perun("report", "--html", "-", "after").stdout
    start = text.index("octet-stream") + 40
    browser.open(plain_perun.write("cut.html", text[:start] + text[start + 40:]))
    assert browser.text("body > p").startswith("Cannot unpack this report")


def test_refusals_leave_files_alone(perun):
    before, _ = pair(perun)
    add(perun, "stored", BEFORE)
    kept = shutil.copy(before, perun.directory / "page.html")
    assert "is the store" in perun.refuses("report", "--html", perun.store, "stored")
    assert "file to read" in perun.refuses("diff", "--html", "before", "./before", "after")
    assert "absent" in perun.refuses("report", "--html", "page.html", "absent")
    assert "all views" in perun.refuses("report", "--html", "page.html", "--stacks", "stored")
    assert "go with --html" in perun.refuses("diff", "--no-source", "before", "after")
    assert "number" in perun.refuses("report", "--html", "page.html", "--max-frames", "x", "stored")
    assert kept.read_text() == before.read_text() == BEFORE
    assert perun.json("report", "--html", "page.html", "stored") == perun.json("report", "stored")
    assert kept.read_text().startswith("<!doctype html>")


def test_filters_are_stated(perun, page):
    pair(perun)
    shown = page(perun, "report", "--exclude", "fresh", "--fold-recursion", "after")
    assert shown.text("#remarks") == "Filtered with --exclude 'fresh' --fold-recursion."
    assert shown.text("h1") == "weight: 4,530"


def test_a_deep_regression_is_not_taken_for_a_slow_machine(perun, page):
    """Its callers are many frames, but must not make the others look faster."""
    deep = [";".join(f"f{i}" for i in range(depth)) for depth in range(1, 30)]
    for name, extra in ("base", 0), ("target", 5000):
        for speed in 0.8, 0.9, 1, 1.1, 1.25:
            add(perun, name, "".join(f"{stack} 1\n" for stack in deep) +
                f"{deep[-1]};hot {round(speed * (20000 + extra))}\n"
                f"steady {round(speed * (20000 - extra / 20))}\n")
    shown = page(perun, "diff", "base", "target", at="view=flame")
    assert hue(shown.boxes()["steady"]) == "grey"


def test_a_long_table_keeps_its_place(plain_perun, page):
    plain_perun.write("one", "".join(f"main;f{i} {i}\n" for i in range(1, 20001)))
    shown = page(plain_perun, "report", "one", at="view=functions")
    for key in "3", "End", "ArrowUp":
        shown.press(key)
    in_sight = shown.texts("[role=gridcell] .name")
    assert in_sight[-2:] == ["f1", "main"] and len(in_sight) < 40
    shown.press("Enter")
    shown.back()
    assert shown.texts("[role=gridcell] .name") == in_sight
