"""Makes Chrome traces, and takes exported ones apart."""

import json
from collections import Counter, namedtuple

Event = namedtuple("Event", "phase name time stack args")


def event(phase, name, ts, dur=None, **members):
    named = {} if name is None else {"name": name}
    lasting = {} if dur is None else {"dur": dur}
    return {"ph": phase, "ts": ts, "pid": 1, "tid": 1, **named, **lasting, **members}


def node(number, name, **members):
    url = "" if name.startswith("(") else "app.js"
    return {"id": number, "callFrame": {"functionName": name, "url": url}, **members}


def chunk(ts, nodes, samples, deltas, **members):
    data = {"cpuProfile": {"nodes": nodes, "samples": samples}, "timeDeltas": deltas}
    return event("P", "ProfileChunk", ts, id="0x1", args={"data": data}, **members)


# Its samples last 10, 20 and 30 us, and the last one their mean.
CPU_PROFILE = {
    "nodes": [node(1, "(root)", children=[2], hitCount=0),
              node(2, "main", children=[3], hitCount=1), node(3, "", hitCount=3)],
    "startTime": 1000, "endTime": 1080, "samples": [3, 2, 3, 3], "timeDeltas": [5, 10, 20, 30]}
OLD_CPU_PROFILE = {
    "head": {"functionName": "(root)", "id": 1, "hitCount": 0, "children": [
        {"functionName": "main", "url": "app.js", "id": 2, "hitCount": 1, "children": [
            {"functionName": "", "url": "app.js", "id": 3, "hitCount": 3, "children": []}]}]},
    "startTime": 0.001, "endTime": 0.00108, "samples": [3, 2, 3, 3],
    "timestamps": [1005, 1015, 1035, 1065]}


def exported(perun, *args):
    return json.loads(perun("export", "--format", "chrome", *args).stdout)


def events_of(trace):
    """All but the metadata, with the stacks spelled out. An export's clock starts at 1 us."""
    def stack(number):
        frame = trace["stackFrames"][str(number)]
        return (stack(frame["parent"]) + ";" if "parent" in frame else "") + frame["name"]

    return [Event(each["ph"], each["name"], round(each["ts"] - 1, 3),
                  stack(each["sf"]) if "sf" in each else "", each["args"])
            for each in trace["traceEvents"] if each["ph"] != "M"]


def drawn_stacks(trace):
    """Self time in ns by stack, as a viewer nests complete events that come parents first."""
    stacks, open_slices = Counter(), {}
    for each in trace["traceEvents"]:
        if each["ph"] != "X":
            continue
        start, length = round(each["ts"] * 1000), round(each["dur"] * 1000)
        above = open_slices.setdefault((each["pid"], each["tid"]), [])
        while above and above[-1][0] <= start:
            above.pop()
        parent = above[-1][1] if above else ()
        if above:
            assert start + length <= above[-1][0]
            stacks[parent] -= length
        above.append((start + length, (*parent, each["name"])))
        stacks[above[-1][1]] += length
    return {stack: time for stack, time in stacks.items() if time}


def seeds():
    events = [
        event("M", "thread_name", 0, args={"name": "t"}), event("B", "a", 1, cat="c"),
        event("X", "b", 1.5, 2, args={"x": {"y": [1, 0.5, "z"]}}), event("X", "c", 3, 9, tid="w"),
        event("i", "d", 2, sf=2), event("E", None, 5), event("C", "e", 4, id=1, args={"v": 1}),
        event("b", "f", 1, id2={"local": 1}), event("e", "f", 7, id2={"local": 1}),
        event("P", "g", 3, stack=["a", "b"]), event("P", "Profile", 1, id="0x1"),
        chunk(2, [node(1, "(root)"), node(2, "h", parent=1)], [2, 1], [1, 2])]
    frames = {"1": {"name": "a"}, "2": {"name": "b", "parent": "1"}}
    own = {"metric": "m", "decimals": 1, "tallied": True, "losses": [{"kind": "k", "count": 1}],
           "costs": [{"sf": [2, 0], "weights": [5, -1], "samples": [1, 1]}]}
    whole = {"traceEvents": events, "stackFrames": frames,
             "samples": [{"ts": "1", "sf": 2, "weight": "1.5"}]}
    return [json.dumps(events)[:-9], *map(json.dumps, [
        whole, {**whole, "perun": own}, CPU_PROFILE, OLD_CPU_PROFILE,
        {**CPU_PROFILE, "samples": []}])]
