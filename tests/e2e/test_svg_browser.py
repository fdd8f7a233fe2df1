"""The flame graph's zoom, search and widths, in Chromium."""

import json
import os
import shutil
from pathlib import Path

import pytest
from pytest import approx

from support.perun import BUILD
from support.programs import output_of

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def drive(perun, profiles, *steps, options=()):
    perun("export", "--format", "svg", "-o", "graph.svg", *options,
          *(perun.write(f"side{i}", text) for i, text in enumerate(profiles)))
    seen = json.loads(output_of(
        "node", Path(__file__).with_name("drive_flame_graph.js"), shutil.which("chromium"),
        perun.directory / "graph.svg", *steps,
        env={**os.environ, "NODE_PATH": str(BUILD / "node/node_modules")}))
    assert seen["errors"] == []
    for view in seen["views"]:
        assert not any(frame["overflows"] for frame in view["frames"].values())
    return seen["views"]


def shares(view):
    return approx({name: frame["share"] for name, frame in view["frames"].items()}, abs=0.003)


def marked(view, first):
    return {name for name, frame in view["frames"].items()
            if frame["fill"] != first["frames"][name]["fill"]}


def test_zoom_and_search(plain_perun):
    wide = "LongName" * 20
    text = (f"main;parse;parse_row 30\nmain;parse;{HOSTILE} 10\n"
            f"main;operator[] 40\nmain;{wide} 20\n")
    first, zoomed, reset, nested, literal, escaped = drive(
        plain_perun, [text], "frame parse", "button reset", "search ^pars", "search operator[",
        "key Escape")
    whole = {"main": 1, "parse": 0.4, "parse_row": 0.3, HOSTILE: 0.1, "operator[]": 0.4, wide: 0.2}
    assert shares(first) == whole and shares(reset) == whole
    assert shares(zoomed) == {"main": 1, "parse": 1, "parse_row": 0.75, HOSTILE: 0.25}
    assert zoomed["frames"][HOSTILE]["label"].startswith("<script>alert(1)</script>")
    assert zoomed["details"].split() == ["parse", "40,", "40.0%"]
    assert marked(nested, first) == {"parse", "parse_row"} and "40.0%" in nested["found"]
    assert marked(literal, first) == {"operator[]"}
    assert not marked(escaped, first) and not escaped["found"]


@pytest.mark.parametrize("options", [[], ["--bottom-up"]])
def test_a_deep_graph_opens_at_its_root(plain_perun, options):
    [view] = drive(plain_perun, [";".join(f"f{i}" for i in range(200)) + " 1\n"], options=options)
    assert view["inSight"] == {"root": True, "search": True}


def test_wide_letters_fit_and_frames_are_set_apart(plain_perun):
    names = ["漢字" * 60, "한글" * 60, "𠮷😀" * 60]
    [view] = drive(plain_perun, ["".join(f"{name} 1000\n" for name in names) + "sliver 2\n"])
    for name in names:
        frame = view["frames"][name]
        assert len(frame["label"]) > 10 and name.startswith(frame["label"].removesuffix("…"))
        assert frame["outline"] == "rgb(255, 255, 255)"
    assert view["frames"]["sliver"]["outline"] == "none"


def test_widths_of_a_diff(plain_perun):
    both, before, _, after, again = drive(
        plain_perun, ["old 30\nkept 10\n", "fresh 50\nkept 10\n"],
        "button before", "frame old", "button after", "button both")
    assert shares(both) == {"old": 0.3, "kept": 0.2, "fresh": 0.5}
    assert shares(before) == {"old": 0.75, "kept": 0.25}
    assert shares(after) == {"fresh": 5 / 6, "kept": 1 / 6}
    assert again["frames"] == both["frames"]
