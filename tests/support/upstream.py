"""Writes files as upstream Perun does."""

import hashlib
import json
import struct
import zlib

COMMIT = "ab" * 20


def profile(collector, groups, cmd="./srv", kind="time", units=None, params=None, **more):
    """The map form of [(common fields, columns)]."""
    keys = [f"{common.get('uid')}#{i}" for i, (common, _) in enumerate(groups)]
    return {"resources": {key: columns for key, (_, columns) in zip(keys, groups)},
            "resource_type_map": {key: common for key, (common, _) in zip(keys, groups)},
            "header": {"type": kind, "cmd": cmd, "workload": "", "units": units or {},
                       **more.pop("header", {})},
            "collector_info": {"name": collector, "params": params or {}},
            "postprocessors": [], **more}


def as_list(document):
    """The same resources in the form that came before."""
    document = dict(document)
    columns, common = document.pop("resources"), document.pop("resource_type_map")
    rows = [{**dict(zip(columns[key], row)), **common[key]}
            for key in columns for row in (zip(*columns[key].values()) if columns[key] else [()])]
    return {"global": {"time": "0.5", "resources": rows}, **document}


def kperf(stacks, repeat=1, **more):
    """Of {"process;outer;leaf": [a value for each repeat that saw it]}."""
    def group(stack, amounts):
        command, *trace, uid = stack.split(";")
        return ({"uid": uid, "command": command, "time": "???",
                 "trace": [{"func": name} for name in trace]}, {"amount": amounts})
    return profile("kperf", [group(*item) for item in stacks.items()], units={"time": "sample"},
                   params={"repeat": repeat}, **more)


def heap_call(function, caller, line, snapshot, blocks):
    """A group of the memory collector, with {address: bytes}."""
    frame = {"function": caller, "source": "/src/a.c", "line": line}
    trace = [{"function": function, "source": "unreachable", "line": 0}, frame,
             {"function": "main", "source": "/src/a.c", "line": 90}]
    return ({"type": "memory", "subtype": function, "uid": frame, "trace": trace,
             "snapshot": snapshot}, {"address": list(blocks), "amount": list(blocks.values())})


def traced(uid, tid=7, **columns):
    return {"uid": uid, "type": "mixed", "subtype": "time delta", "tid": tid,
            "location": "app"}, columns


def stored_object(document):
    """(hash, content) of a profile in the object store."""
    body = json.dumps({key: value for key, value in document.items() if key != "origin"},
                      sort_keys=True).encode()
    whole = b"profile time %d\0" % len(body) + body
    return hashlib.sha1(whole).hexdigest(), zlib.compress(whole)


def index(entries, strings=6):
    """Of [(time, hash, file name)]. Version 1 has no strings."""
    return b"pidx" + struct.pack("<II", 2 if strings else 1, len(entries)) + b"".join(
        struct.pack("<I", time) + bytes.fromhex(name) + file.encode() + b"\0"
        + (struct.pack("<I", 2) + b"ab") * strings for time, name, file in entries)


class Directory:
    """A .perun directory."""

    def __init__(self, parent):
        self.path = parent / ".perun"
        (self.path / "jobs").mkdir(parents=True)
        (self.path / "local.yml").write_text("vcs:\n  type: git\n  url: ../\n")
        self.entries = {}

    def put(self, name, content):
        path = self.path / "objects" / name[:2] / name[2:]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def add(self, commit, file, document, time=1_700_000_000, strings=6):
        """Add a profile to a commit, and give the path of its object."""
        name, content = stored_object(document)
        self.entries.setdefault(commit, []).append((time, name, file))
        self.put(commit, index(self.entries[commit], strings))
        return self.put(name, content)

    def add_job(self, file, document):
        (self.path / "jobs" / file).write_text(json.dumps(document, indent=2))


MANIFEST = ("#File,Exit_code,speed| higher_is_better|ops/s |min,clock,lag|lower_is_better|ms||a\n"
            'a.folded, 0, 10.5,"T,""S""C",-2\nb.folded,0,11.5,HPET,4\n')


def seeds():
    stats = [{"name": "speed", "cmp": "auto", "unit": "#", "value": [1.5, float("nan")]}]
    documents = [
        kperf({"a;b;c": [1, 2, 3], "a;d": [3]}, 3, origin=COMMIT, stats=stats, models=[{}],
              header={"exitcode": [1, 0, 0]}, metadata=[{"name": "a", "value": 1}]),
        profile("memory", [heap_call(name, "f", 3, 0, {16: 4})
                           for name in ("malloc", "realloc", "free")]),
        profile("trace", [traced("_Z1fv", amount=[9, 2], timestamp=[0, 1], exclusive=[7, 2]),
                          traced("g", amount=[1]), traced("!ThreadResource!", amount=[9])]),
        profile("any", [({"uid": "a", "subtype": "real"}, {"amount": ["1.5s"], "order": [1]}),
                        ({"uid": "m", "metric.unit": "B"}, {"metric.value": [1, 2.5]}),
                        ({"uid": "f", "trace": ["g^2"], "ncalls": 2, "amount": 3}, {}),
                        ({"uid": {"function": "f", "line": 1}, "type": "total bound"}, {}),
                        ({"uid": "a;b"}, {"amount": [0.25]})]),
    ]
    snapshots = {"snapshots": [as_list(documents[1])["global"]]}
    return [*map(json.dumps, [*documents, as_list(documents[0]), snapshots]),
            stored_object(documents[0])[1]]
