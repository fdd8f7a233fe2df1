"""Made-up samples, and the text that a collector would write for them."""

import random
from collections import Counter, namedtuple

Sample = namedtuple("Sample", "stack period time pid tid comm",
                    defaults=(1, 0, 10, 10, "app"))
THREADS = [(10, 10, "app"), (10, 11, "worker 1"), (10, 12, "worker 2"), (20, 20, "helper")]
NAMES = ["a", "ab", "a b", "a.b", "B", "walk", "operator()", "é"]


def folded_text(stacks):
    return "".join(f"{';'.join(stack)} {count}\n" for stack, count in stacks.items())


def script_text(samples, event="cpu-clock"):
    """A frame is a name, or a name and an object. Times are in microseconds."""
    lines = []
    for sample in samples:
        lines.append(f"{sample.comm} {sample.pid}/{sample.tid} [000] "
                     f"{100 + sample.time / 1e6:.6f}: {sample.period:10} {event}: ")
        for frame in reversed(sample.stack):
            name, binary = (frame, "app") if isinstance(frame, str) else frame
            lines.append(f"\t{0x401000:16x} {name}+0x1c (/opt/{binary})")
        lines.append("")
    return "\n".join(lines) + "\n"


def random_stack(generator):
    """Few names, so that recursion and shared prefixes are common."""
    return tuple(generator.choices(NAMES, range(len(NAMES), 0, -1), k=generator.randint(1, 5)))


def random_stacks(seed, count=150):
    generator = random.Random(seed)
    return {random_stack(generator): generator.randint(1, 3) for _ in range(count)}


def random_samples(seed, count=300):
    """A millisecond apart. The first is of a worker, as in a recording of a running process."""
    generator = random.Random(seed)
    return [Sample(random_stack(generator), generator.randint(1, 999), 1000 * i,
                   *(generator.choice(THREADS) if i else THREADS[1]))
            for i in range(count)]


def stacks_of(samples):
    stacks = Counter()
    for sample in samples:
        stacks[sample.stack] += sample.period
    return dict(stacks)


def joined(stacks):
    """As Perun.folded() gives them."""
    return {";".join(stack): count for stack, count in stacks.items()}
