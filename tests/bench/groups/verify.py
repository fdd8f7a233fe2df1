"""How fast "verify" monitors a stored trace, and that neither bound nor length changes that."""

import json
from pathlib import Path

from measure import Failure, cost, interleave, output
from table import Row, growth, megabytes, seconds, verdict

RESPONSE = 'always (enter("request") -> eventually[0,{}] exit("request"))'
PROPERTIES = {
    "a response within 5 ms": RESPONSE.format("5ms"),
    "within 5 s": RESPONSE.format("5s"),
    "no bound": 'always (enter("request") -> next (not enter("request") until exit("request")))',
    "a cause within 5 ms": 'always (enter("reply") -> once[0,5ms] exit("parse"))',
    "a response for each id": "per field.id: " + RESPONSE.format("5ms"),
    "a percentile": 'p99(duration("request")) < 5ms',
}


def run(context):
    store = context.scratch / "requests.db"
    events = int(12e6 * context.scale) // 240 * 240
    for name, count in (("long", events), ("short", events // 10)):
        output([Path(context.perun).parent / "requests", store, name, str(count // 6)])
    commands = [[context.perun, "verify", "--store", store, "--json", name, text]
                for name, text in [*(("long", text) for text in PROPERTIES.values()),
                                   ("short", RESPONSE.format("5ms"))]]
    if json.loads(output(commands[0]))["properties"][0]["events"] != events:
        raise Failure("wrong answer: not all events were monitored")
    *costs, short = interleave(context.repeat, *(lambda words=words: cost(words)
                                                 for words in commands))
    for work, spent in zip(PROPERTIES, costs):
        rate = events / spent.cpu / 1e6
        yield Row(f"{events:,} events, {work}", f"{rate:.1f}M/s, {megabytes(spent.memory)}",
                  target=">= 10M/s", result=verdict(rate >= 10))
    ratio = costs[1].cpu / costs[0].cpu
    yield Row("time with a bound 1,000 times as long", seconds(costs[1].cpu),
              seconds(costs[0].cpu), f"{ratio:.2f}x", "<= 1.2x", verdict(ratio <= 1.2))
    yield growth("memory with 10 times the events", megabytes, costs[0].memory, short.memory, 1.2)
