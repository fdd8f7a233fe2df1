"""The rows that benchmarks yield, and the table that shows them."""

from collections import namedtuple

Row = namedtuple("Row", "work perun peer ratio target result", defaults=[""] * 5)
MB = 1_000_000


def seconds(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.1f} ms"


def megabytes(value):
    return f"{value / MB:.2f} MB" if value < 10 * MB else f"{value / MB:.0f} MB"


def verdict(met):
    return "met" if met else "MISSED"


def less_than_peer(work, show, ours, peer, theirs, factor=None):
    """Our figure against a peer's, which should be `factor` times ours or more."""
    row = Row(work, show(ours), f"{peer} {show(theirs)}", f"{theirs / ours:.1f}x")
    if factor is None:
        return row
    return row._replace(target=f">= {factor}x", result=verdict(theirs >= ours * factor))


def under(work, show, ours, limit):
    """Our figure against a fixed limit."""
    return Row(work, show(ours), target=f"< {show(limit)}", result=verdict(ours < limit))


def growth(work, show, large, small, factor):
    """Our figure on a large input, which should be at most `factor` times that on a small one."""
    return Row(work, show(large), f"small input {show(small)}", f"{large / small:.1f}x",
               f"<= {factor}x", verdict(large <= small * factor))


def skipped(work, reason):
    return Row(work, result=f"skipped: {reason}")


def render(rows):
    rows = [Row(*Row._fields), *rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<>>><<", widths))
        .rstrip() for row in rows)
