"""When memory runs out, a command gives its usual answer, or says so and changes nothing."""

import random
import signal
from collections import defaultdict

import pytest

from support.commands import CASES, prepared
from support.faults import FOREVER, THOROUGH, Trial

SAMPLE = 3
CAUSES = ("out of memory", "Cannot allocate memory", "no memory")
# Some allocations of libgit2, and of what it loads, go unchecked or unreported there.
CARELESS = ("libgit2", "libmbed", "libssh2", "libcrypto")

swept_stacks = set()


def allocations_to_fail(trial, generator):
    """For each of Perun's call stacks that allocates: its first time, and a random one."""
    assert trial.run("census") == trial.expected
    by_stack = defaultdict(list)
    for number, stack in enumerate(trial.log.read_text().split(), 1):
        by_stack[stack].append(number)
    stacks = [stack for stack in by_stack if stack not in swept_stacks] or [*by_stack]
    if not THOROUGH:
        return [generator.choice(by_stack[stack]) for stack in generator.choices(stacks, k=SAMPLE)]
    swept_stacks.update(stacks)
    return sorted({number for stack in stacks
                   for number in (by_stack[stack][0], generator.choice(by_stack[stack]))})


@pytest.mark.parametrize("case", CASES)
def test_an_allocation_fails(plain_perun, injector, case):
    trial = Trial(plain_perun, injector, *prepared(plain_perun, case))
    generator, complaints = random.Random(case), []
    for number in allocations_to_fail(trial, generator):
        for last in [number] + [FOREVER] * (generator.random() < 0.2):
            outcome = trial.run("allocation", number, last)
            asker = trial.log.read_text().strip()
            assert asker, "no allocation has failed"
            if asker.startswith(CARELESS) and (not THOROUGH or outcome.status == -signal.SIGSEGV):
                assert outcome.store == trial.old_store
            elif complaint := trial.complaint(outcome, *CAUSES):
                complaints.append(f"{number} to {last} in {asker}: {complaint[:300]!r}")
    assert not complaints, "\n".join(complaints)
