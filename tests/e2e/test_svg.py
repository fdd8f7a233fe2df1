"""The flame graph as a file. test_svg_browser.py has what its script does."""

from xml.etree import ElementTree

import pytest
from pytest import approx

from support import reference
from support.samples import folded_text, random_stacks

SVG = "{http://www.w3.org/2000/svg}"


def graph(perun, *args, **options):
    return ElementTree.fromstring(perun("export", "--format", "svg", *args, **options).stdout)


def frames_of(svg):
    """By path below the root frame, from the drawing alone. Places are shares of the root's."""
    boxes = [(group.find(f"{SVG}title").text, group.find(f"{SVG}rect").attrib)
             for group in svg.find(f"{SVG}g[@id='frames']")]
    root = boxes[0][1]
    levels = sorted({abs(int(box["y"]) - int(root["y"])) for _, box in boxes})
    left, whole = float(root["x"][:-1]), float(root["width"][:-1])
    return reference.by_path(
        {"name": title.split("\n")[0], "title": title, "fill": bytes.fromhex(box["fill"][1:]),
         "depth": levels.index(abs(int(box["y"]) - int(root["y"]))) - 1,
         "start": (float(box["x"][:-1]) - left) / whole, "width": float(box["width"][:-1]) / whole}
        for title, box in boxes[1:])


@pytest.mark.parametrize("bottom_up", [False, True])
@pytest.mark.parametrize("count", [1, 2], ids=["one profile", "diff"])
def test_frames_are_as_wide_as_their_cost_and_nest(perun, count, bottom_up):
    sides = [random_stacks(seed) for seed in range(count)]
    paths = [perun.write(f"side{i}", folded_text(side)) for i, side in enumerate(sides)]
    frames = frames_of(graph(perun, "--exact", *["--bottom-up"] * bottom_up, *paths))
    stacks = reference.mean(sides)
    expected = {path: float(cost / sum(stacks.values()))
                for path, cost in reference.tree(stacks, bottom_up).items()}
    assert {path: frame["width"] for path, frame in frames.items()} == approx(expected, abs=1e-5)
    free_from = {}
    for path, frame in frames.items():
        parent = frames.get(path[:-1], {"start": 0, "width": 1})
        assert frame["start"] >= free_from.get(path[:-1], parent["start"]) - 1e-5
        free_from[path[:-1]] = frame["start"] + frame["width"]
        assert free_from[path[:-1]] <= parent["start"] + parent["width"] + 1e-5


def test_vanished_code_is_blue_and_new_code_red(perun):
    frames = frames_of(graph(perun, perun.write("a", "old 5\nkept 2\n"),
                             perun.write("b", "fresh 3\nkept 2\n")))
    old, kept, fresh = (frames[name,] for name in ("old", "kept", "fresh"))
    assert "5 → 0" in old["title"] and "0 → 3" in fresh["title"]
    assert old["fill"][2] > old["fill"][0] + 50 and fresh["fill"][0] > fresh["fill"][2] + 50
    assert max(kept["fill"]) - min(kept["fill"]) < 10


def test_names_stay_text(perun):
    names = ["</title><script>alert(1)</script>", "]]><!--", "a&b \"c\" 'd'", "%s%n"]
    perun.write("<b>&\"", "".join(f"{name} 1\n" for name in names).encode() + b"\x01\xff 1\n")
    svg = graph(perun, "<b>&\"")
    assert {path[0] for path in frames_of(svg)} == {*names, "\\x01\\xff"}
    assert len(list(svg.iter(f"{SVG}script"))) == 1
    assert svg.find(f"{SVG}title").text == "<b>&\""


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_wide_letters_get_twice_the_room(perun, locale):
    svg = graph(perun, "-", input=f"{'a' * 200} 1\n{'漢' * 200} 1\n", env={"LC_ALL": locale})
    _, narrow, wide = (group.find(f"{SVG}text").text.rstrip("…")
                       for group in svg.find(f"{SVG}g[@id='frames']"))
    assert len(wide) == len(narrow) // 2 > 30


def test_it_says_when_narrow_frames_are_left_out(perun):
    path = perun.write("input", "wide 1000000\nnarrow 1\n")
    svg = graph(perun, path)
    assert list(frames_of(svg)) == [("wide",)] and "left out" in "".join(svg.itertext())
    assert len(frames_of(graph(perun, "--min-percent", 0, path))) == 2
