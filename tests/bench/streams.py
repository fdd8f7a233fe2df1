"""Made-up calls and heap snapshots over a recording's stacks, the same on every run for those."""

import random
from collections import namedtuple

Call = namedtuple("Call", "stack start end own")


def calls_through(stacks, count):
    """Return about `count` calls, in the order of their ends: a walk from stack to stack."""
    generator = random.Random(1)
    calls, running, now = [], [], 0

    def step():
        nonlocal now
        spent = 50 + int(generator.lognormvariate(5, 1))
        now += spent
        if running:
            running[-1][2] += spent

    def leave(depth):
        while len(running) > depth:
            step()
            stack, start, own = running.pop()
            calls.append(Call(stack, start, now, own))

    for goal in generator.choices(list(stacks), list(stacks.values()), k=count):
        if len(calls) >= count:
            break
        leave(sum(goal[:len(stack)] == stack for stack, _, _ in running))
        while len(running) < len(goal):
            step()
            running.append([goal[:len(running) + 1], now, 0])
    leave(0)
    return calls


def heaps_over(stacks, count, width):
    """Return `count` snapshots as {stack: bytes}. A tenth of `width` stacks changes each time."""
    generator = random.Random(2)
    owners = generator.sample(list(stacks), min(width, len(stacks)))
    heap, heaps = {}, []
    for _ in range(count):
        for stack in generator.sample(owners, len(owners) // 10) if heap else owners:
            heap[stack] = 16 * (1 + int(generator.lognormvariate(4, 2)))
        heaps.append(dict(heap))
    return heaps
