"""The HTML report: writing it, its size, and how fast it is in Chromium."""

import sys
from pathlib import Path

from answers import planted_traces
from context import HERE
from measure import Failure, output, wall_time
from table import MB, Row, megabytes, seconds, under

sys.path.append(str(HERE.parent))
from support.browser import Browser  # noqa: E402

ZOOMS = [(300, 30), (500, 70), (700, 130), (600, 10)]
SEARCHES = ["n", "parse", "^(db|io)::.*_row", "visit_node_2"]


def check_page(browser, context):
    truth = planted_traces(context.inputs())
    browser.click("#tab-stacks")
    if browser.text(".pane [role=status]") != f"{len(truth):,} stacks":
        raise Failure("wrong answer: the page does not list each planted stack")
    change = sum(after - before for _, before, after, _ in truth)
    browser.click("#tab-")
    if browser.rows("#metrics table")[0]["Change"] != change:
        raise Failure("wrong answer: the page's total is not that of the planted changes")


def slowest_steps(browser, page, fragment):
    browser.open(page, fragment, watch=False)
    zoom = max(browser.timed("mouseup", "click_at", "#flame-canvas", *place) for place in ZOOMS)
    search = max(browser.timed("input", "fill", "#search", text) for text in SEARCHES)
    return zoom / 1000, search / 1000


def run(context):
    a, b = context.folded_pair()
    store = context.store_of("store.db", {"a": a, "b": b, "gcc": context.inputs() / "dwarf.data"})
    page = context.scratch / "page.html"
    command = [context.perun, "diff", "--store", store, "--html", page, "a", "b"]
    rounds = range(context.repeat)
    yield under("write the diff, wall", seconds, min(wall_time(command) for _ in rounds), 3)
    yield under("its size", megabytes, page.stat().st_size, 15 * MB)

    with Browser(Path(context.perun).resolve().parent.parent) as browser:
        first = min(browser.open(page, watch=False) for _ in rounds) / 1000
        yield under("first picture", seconds, first, 2)
        for name, fragment in ("top down", "view=flame"), ("inverted", "view=flame&inverted=1"):
            zooms, searches = zip(*(slowest_steps(browser, page, fragment) for _ in rounds))
            yield under(f"{name}, slowest zoom", seconds, min(zooms), 0.1)
            yield under(f"{name}, slowest search", seconds, min(searches), 0.1)
        opening = browser.timed("mouseup", "click", "#tab-stacks") / 1000
        yield Row("opening the table of stacks", seconds(opening))
        # Matching would pair a few of the planted stacks.
        output([*command, "--exact"])
        browser.open(page, watch=False)
        check_page(browser, context)

    output([context.perun, "report", "--store", store, "--html", page, "gcc"])
    yield under("the page of gcc at work", megabytes, page.stat().st_size, MB / 2)
