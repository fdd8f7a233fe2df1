"""When memory runs out, a command gives its usual answer, or says so and changes nothing."""

import random
from collections import defaultdict

import pytest

from support.commands import CASES, prepared
from support.faults import FOREVER, THOROUGH, Trial

SAMPLE = 4
CAUSES = ("out of memory", "Cannot allocate memory", "no memory")
# These crash, or take a failed allocation for a missing object or library; see docs/limits.md.
CARELESS = ("libgit2", "libdw", "ld-linux")
# What libelf is asked for varies with the recording, so only the whole sweep judges that.
UNJUDGED = CARELESS if THOROUGH else (*CARELESS, "libelf")

swept_stacks = set()


def allocations_to_fail(trial, generator):
    """For each of Perun's call stacks that allocates: its first time, and a random one."""
    assert trial.run("census") == trial.expected
    by_stack = defaultdict(list)
    for number, stack in enumerate(trial.log.read_text().split(), 1):
        by_stack[stack].append(number)
    stacks = [stack for stack in by_stack if stack not in swept_stacks] or [*by_stack]
    if not THOROUGH:
        return [by_stack[stack][0] for stack in generator.choices(stacks, k=SAMPLE)]
    swept_stacks.update(stacks)
    return sorted({number for stack in stacks
                   for number in (by_stack[stack][0], generator.choice(by_stack[stack]))})


@pytest.mark.parametrize("case", CASES)
def test_an_allocation_fails(plain_perun, injector, case):
    trial = Trial(plain_perun, injector, *prepared(plain_perun, case))
    generator, complaints = random.Random(case), []
    for number in allocations_to_fail(trial, generator):
        for last in [number] + [FOREVER] * (THOROUGH and generator.random() < 0.2):
            outcome = trial.run("allocation", number, last)
            asker = trial.log.read_text().strip()
            assert asker, "no allocation has failed"
            if asker.startswith(UNJUDGED):
                assert outcome.store in (trial.old_store, trial.expected.store)
            elif complaint := trial.complaint(outcome, *CAUSES):
                complaints.append(f"{number} to {last} in {asker}: {complaint[:300]!r}")
    assert not complaints, "\n".join(complaints)
