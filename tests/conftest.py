"""The fixtures that all tests share, and the closing line."""

import os

import pytest

from support.browser import Browser
from support.perun import BINARIES, BUILD, Perun

pytest_plugins = ["support.faults", "support.guest", "support.llvm"]


@pytest.fixture(params=BINARIES)
def perun(request, tmp_path):
    """The test runs once with each build."""
    return Perun(BINARIES[request.param], tmp_path)


@pytest.fixture
def plain_perun(tmp_path):
    """For tests that are slow, or that a sanitizer would disturb."""
    return Perun(BINARIES["plain"], tmp_path)


@pytest.fixture(scope="module")
def browser():
    with Browser(BUILD) as started:
        yield started


@pytest.fixture
def page(browser, tmp_path):
    """page(perun, COMMAND, ARGUMENT..., at=FRAGMENT) writes page.html, and opens it."""
    def write_and_open(perun, command, *args, at="", **options):
        perun(command, "--html", "page.html", *args)
        browser.open(tmp_path / "page.html", at, **options)
        return browser
    return write_and_open


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, unless its reason starts with "hardware:"."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith("hardware:"):
            report.outcome = "failed"
            report.longrepr = f"skipped in CI: {reason}"


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped"))
    print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" * bool(skipped)))
