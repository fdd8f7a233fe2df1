# SPDX-License-Identifier: GPL-2.0-or-later
"""perf script -s perun.py [name=NAME] [store=FILE] [label=KEY=VALUE] [symfs=DIR]

Hands each sample to Perun's library, which stores the run when perf exits with 0.
"""

import ctypes
import os
import sys
from ctypes import POINTER, c_char_p, c_int32, c_uint32, c_uint64
from typing import Any, Dict, Optional

Fields = Dict[str, Any]


class Frame(ctypes.Structure):
    """struct hook_frame"""

    _fields_ = [("ip", c_uint64), ("symbol_start", c_uint64), ("symbol_end", c_uint64),
                ("into_symbol", c_uint64), ("object", c_char_p), ("symbol", c_char_p),
                ("mapping_start", c_uint64)]


class Sample(ctypes.Structure):
    """struct hook_sample"""

    _fields_ = [("time", c_uint64), ("period", c_uint64),
                ("pid", c_int32), ("tid", c_int32), ("cpu", c_int32),
                ("attr_size", c_uint32), ("raw_size", c_uint32), ("frame_count", c_uint32),
                ("chain_length", c_uint32),
                ("event", c_char_p), ("comm", c_char_p), ("attr", c_char_p), ("raw", c_char_p),
                ("frames", POINTER(Frame))]


def load_library() -> ctypes.CDLL:
    """It is the plugin, which lies in Perun's own directory or in perf's."""
    here = os.path.dirname(os.path.realpath(sys.argv[0]))
    for place in ("../dlfilter/perun.so", "../../dlfilters/perun.so"):
        if os.path.exists(os.path.join(here, place)):
            return ctypes.CDLL(os.path.join(here, place))
    print(f"perun: nothing was stored: there is no perun.so for the script in {here}; "
          "run 'make install-integration'", file=sys.stderr, flush=True)
    os._exit(2)


def encoded(text: Optional[str]) -> Optional[bytes]:
    return None if text is None else os.fsencode(text)


def frame_of(entry: Fields) -> Frame:
    symbol = entry.get("sym")
    if not symbol:
        return Frame(entry["ip"], object=encoded(entry.get("dso")))
    return Frame(entry["ip"], symbol["start"], symbol["end"], entry["sym_off"],
                 encoded(entry.get("dso")), encoded(symbol["name"]))


def leaf_of(event: Fields) -> Frame:
    """The sample's own address, for which perf also says where its mapping starts."""
    if "dso" not in event:
        return Frame(event["sample"]["ip"])
    return Frame(event["sample"]["ip"], 0, 0, event.get("symoff", 0), encoded(event["dso"]),
                 encoded(event.get("symbol")), event["dso_map_start"])


def process_event(event: Fields) -> None:
    try:
        frames = [frame_of(entry) for entry in event["callchain"]] or [leaf_of(event)]
        chain_length = len(frames)
        if frames[0].ip != event["sample"]["ip"]:
            frames.append(leaf_of(event))
        elif not frames[0].symbol:
            frames[0] = leaf_of(event)
        fields, attr, raw = event["sample"], event["attr"], event.get("raw_buf") or b""
        library.perun_hook_sample(ctypes.byref(Sample(
            fields["time"], fields["period"], fields["pid"], fields["tid"], fields["cpu"],
            len(attr), len(raw), len(frames), chain_length, encoded(event["ev_name"]),
            encoded(event.get("comm")), attr, raw, (Frame * len(frames))(*frames))))
    except KeyError as missing:
        library.perun_hook_fail(encoded(f"perf gives scripts no {missing}; use 'perun import'"))


def trace_unhandled(name: str, context: object, fields: Fields, event: Fields) -> None:
    """perf calls this one for tracepoints."""
    process_event(event)


library = load_library()
arguments = [os.fsencode(argument) for argument in sys.argv[1:]]
library.perun_hook_start((c_char_p * len(arguments))(*arguments), len(arguments))
