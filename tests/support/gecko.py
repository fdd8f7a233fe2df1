"""Small Gecko profiles, written from the Firefox Profiler's type definitions."""

import json


def rows(columns, *data):
    return {"schema": {name: i for i, name in enumerate(columns.split())}, "data": list(data)}


def columns(**named):
    return {**named, "length": len(next(iter(named.values())))}


def raw_thread(name="main", pid=10, tid=10, locations=("main (in app)", "work (in app) + 12")):
    """One sample in the first location, and two with all of them called in turn."""
    count = len(locations)
    return {
        "name": name, "pid": pid, "tid": tid, "stringTable": [*locations, "paint"],
        "frameTable": rows("location line", *([i] for i in range(count))),
        "stackTable": rows("prefix frame", *([i - 1 if i else None, i] for i in range(count))),
        "samples": rows("stack time", [0, 0], [count - 1, 1.5], [count - 1, 3]),
        "markers": rows("name startTime endTime phase category data",
                        [count, 1, 2.5, 1, 0, {"type": "Text", "name": 0, "size": 0.25}]),
    }


def raw(*threads, start=1.7e12, **more):
    schema = {"name": "Text", "data": [{"key": "name", "format": "unique-string"}]}
    return {"meta": {"version": 36, "startTime": start, "interval": 1, "markerSchema": [schema]},
            "libs": [], "threads": list(threads or [raw_thread()]), "processes": [], **more}


def processed(version=70, weight=None, weight_type="samples"):
    """The stacks main, main;work and main;work, in the layout of `version`."""
    strings = {"stringArray": ["main", "work", "app", "work.c"]}
    funcs = columns(name=[0, 1], resource=[-1, 0])
    tables = {
        "stackTable": columns(frame=[0, 1], **(
            {"prefixOffset": [0, 1]} if version >= 66 else {"prefix": [None, 0]})),
        "frameTable": columns(func=[0, 1]), "funcTable": funcs,
        "resourceTable": columns(name=[2], type=[1]),
    }
    times = {"timeDeltas": [0, 1.5, 1.5]} if version >= 50 else {"time": [0, 1.5, 3]}
    thread = {"name": "main", "pid": "10", "tid": 10,
              "samples": columns(stack=[0, 1, 1], **times, weight=weight, weightType=weight_type)}
    shared = {"sources": columns(filename=[3])} if version >= 58 else {}
    funcs["source" if version >= 58 else "fileName"] = [None, 0 if version >= 58 else 3]
    if version >= 75:
        funcs.update(flags=[0, 12], resource=[0, 0], source=[0, 0])
    (shared if version >= 56 else thread).update(strings)
    (shared if version >= 60 else thread).update(tables)
    return {"meta": {"version": 30, "preprocessedProfileVersion": version, "startTime": 0},
            "shared": shared, "threads": [thread]}


def seeds():
    own = processed(weight=[1, 0.5, 2], weight_type="tracing-ms")
    own["meta"]["perun"] = {"source": "a", "metric": "b", "unit": "ns", "timed": True}
    own["threads"][0]["markers"] = columns(
        name=[0, 1], startTime=[1, 2], phase=[0, 2],
        data=[{"type": "PerunRename", "from": "a", "to": "b"}, {"cause": {"stack": 1}, "cpu": 1}])
    libraries = [{"name": "/app", "start": 16, "end": 64, "offset": 1}]
    old = raw(raw_thread(locations=["0x20", "f (a.js:1:2)[3]"]), json.dumps(raw()),
              libs=json.dumps(libraries))
    return [json.dumps(profile, separators=(",", ":")) for profile in (
        raw(processes=[raw()]), old, own, processed(41, [1, 2, 3]), processed(75))]
