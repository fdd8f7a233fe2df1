"""The demo finds the regression that it plants."""

import shutil

from support.perun import ROOT
from support.programs import output_of


def test_demo_names_the_function_that_got_slower(plain_perun, browser):
    """A copy runs, as the demo writes beside its source."""
    perun = plain_perun
    demo = shutil.copytree(ROOT / "contrib/demo", perun.directory / "contrib/demo")
    shown = output_of(demo / "run", env={**perun.environment, "PERUN": str(perun.binary)})
    first_row = shown.split("Function")[1].splitlines()[1].split()
    assert "same_word" in first_row and "worse" in first_row
    assert "same_word" in (perun.directory / "build/demo/diff.svg").read_text()
    browser.open(perun.directory / "build/demo/diff.html", "view=function")
    assert browser.text("h1") == "same_word"
    assert any("same_word(" in line for line in browser.texts(".source .code"))
