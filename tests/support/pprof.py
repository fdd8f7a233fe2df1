"""Writes pprof files by hand, and asks the real `go tool pprof` what a file holds."""

import re
import subprocess
from collections import Counter, namedtuple

import pytest

from support.programs import find_go

TYPE, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING = range(1, 7)
DROP_FRAMES, START, PERIOD_TYPE, PERIOD, COMMENT, DEFAULT_TYPE = 7, 9, 11, 12, 13, 14


def varint(number):
    number %= 2**64
    groups = [number >> shift & 127 for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes(group | 128 for group in groups[:-1]) + bytes(groups[-1:])


def field(number, value):
    """A number, bytes, or a list of numbers, which is packed."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    body = b"".join(map(varint, value)) if isinstance(value, list) else value
    return varint(number << 3 | 2) + varint(len(body)) + body


def message(*values):
    """With fields numbered from 1."""
    return b"".join(field(number, value) for number, value in enumerate(values, 1) if value)


class Crafted:
    """A profile with the given types, such as "cpu/nanoseconds". Ids are `step` apart."""

    def __init__(self, *types, step=1):
        self.strings, self.records, self.ids, self.step = {"": 0}, [], Counter(), step
        self.functions = {}
        for kind in types:
            self.add(TYPE, self.type(kind))

    def text(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def type(self, kind):
        return message(*map(self.text, kind.split("/")))

    def add(self, number, value):
        self.records.append(field(number, self.text(value) if isinstance(value, str) else value))
        return self

    def entry(self, number, *values, more=b""):
        self.ids[number] += self.step
        self.add(number, message(self.ids[number], *values) + more)
        return self.ids[number]

    def mapping(self, path, build_id="", start=0, offset=0):
        return self.entry(MAPPING, start, start + 2**24, offset, self.text(path),
                          self.text(build_id))

    def line(self, name, file="", number=0):
        if (name, file) not in self.functions:
            self.functions[name, file] = self.entry(FUNCTION, *map(self.text, (name, name, file)))
        return field(4, message(self.functions[name, file], number))

    def location(self, *lines, mapping=0, address=0):
        """Each line is (name, file, number), innermost first."""
        return self.entry(LOCATION, mapping, address,
                          more=b"".join(self.line(*line) for line in lines))

    def label(self, key, value):
        """A text, a number, or a number and its unit."""
        if isinstance(value, str):
            return field(3, message(self.text(key), self.text(value)))
        number, unit = value if isinstance(value, tuple) else (value, "")
        return field(3, message(self.text(key), 0, number, self.text(unit)))

    def sample(self, stack, *values, **labels):
        """The stack is root first, of names or location ids."""
        ids = [frame if isinstance(frame, int) else self.location((frame,))
               for frame in reversed(stack)]
        return self.add(SAMPLE, message(ids, list(values))
                        + b"".join(self.label(*label) for label in labels.items()))

    def string_table(self):
        return b"".join(field(STRING, text.encode(errors="surrogateescape"))
                        for text in self.strings)

    def __bytes__(self):
        return b"".join(self.records) + self.string_table()


def seeds():
    profile = Crafted("samples/count", "cpu/nanoseconds", "alloc_space/count/100")
    profile.add(PERIOD_TYPE, profile.type("space/bytes")).add(PERIOD, 5).add(DEFAULT_TYPE, "cpu")
    for comment in ("a", "#perun label a=b", "#perun fact cpu c",
                    "#perun metric sampled sum lower 3 perf cpu"):
        profile.add(COMMENT, comment)
    binary = profile.mapping("/no/app", "abcd", 4096)
    inlined = profile.location(("_Z1fv", "a.h", 3), ("g", "a.c", 9), mapping=binary, address=5000)
    profile.sample(["main", inlined], 1, 10, 0, tid=3, thread="t", timestamp=(5, "ms"), cpu=1)
    profile.sample([profile.location(mapping=binary, address=4100)], 2, -7, 4, bytes=8, k="v")
    return [bytes(profile), bytes(profile.add(START, 1))]


def go(*words, directory):
    program = find_go()
    if not program:
        pytest.skip("Go is not installed")
    done = subprocess.run(
        [program, *map(str, words)], capture_output=True, cwd=directory, timeout=300,
        env={"HOME": str(directory), "TMPDIR": str(directory), "GOPROXY": "off"})
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(errors="surrogateescape"), done.stderr.decode(errors="replace")


def pprof(path, *options):
    """What pprof prints, which has to be without a complaint."""
    output, complaints = go("tool", "pprof", *options, path, directory=path.parent)
    assert not complaints
    return output


# A stack is root first, of locations; a location is outermost first, of (name, file, line).
RawSample = namedtuple("RawSample", "stack values labels")


class Raw:
    """A file as `pprof -raw` shows it."""

    def __init__(self, path):
        self.text = pprof(path, "-raw", "-symbolize=none")
        types, samples, places, self.mappings = re.search(
            r"^Samples:\n(.*?)\n(.*?)^Locations\n(.*?)^Mappings\n(.*)", self.text,
            re.M | re.S).groups()
        self.types = types.split()
        self.names = [kind.split("/")[0] for kind in self.types]
        parts = re.split(r"^ *(\d+): 0x\w+ (?:M=\d+ )?", places, flags=re.M)
        locations = {number: tuple((name, file, int(line)) for name, file, line in reversed(
                                   re.findall(r"^ *(.*) (\S*):(\d+)(?::\d+)? s=", lines, re.M)))
                     for number, lines in zip(parts[1::2], parts[2::2])}
        parts = re.split(r"^([-\d ]+): ([\d ]*)$", samples, flags=re.M)
        self.samples = [RawSample([locations[number] for number in reversed(ids.split())],
                                  dict(zip(self.names, map(int, values.split()))),
                                  dict(re.findall(r"(\S+):\[(.*?)\]", labels)))
                        for values, ids, labels in zip(parts[1::3], parts[2::3], parts[3::3])]

    def sum_by(self, metric, key):
        sums = Counter()
        for sample in self.samples:
            sums[key(sample)] += sample.values[metric]
        return {group: value for group, value in sums.items() if value}

    def totals(self):
        return {name: sum(sample.values[name] for sample in self.samples) for name in self.names}

    def folded(self, metric, inline=False):
        """As Perun.folded() gives it."""
        return self.sum_by(metric, lambda sample: ";".join(
            line[0] for location in sample.stack for line in location[:None if inline else 1]))
