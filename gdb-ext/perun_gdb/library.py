"""libperun, as perun.h, bridge.c and interrupts.c declare it."""

import ctypes
import os
from ctypes import (POINTER, c_bool, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t,
                    c_uint32, c_uint64, c_void_p)
from typing import Any, Dict, List, Tuple

from .console import HERE, Failure

EXACT, SAMPLED = 0, 1  # enum perun_noise
MARKER = 2  # enum perun_event_kind
THREADS = 1  # enum perun_snapshot_kind
DEBUG_OWN, DEBUG_NONE, DEBUG_ALL = range(3)  # enum debug_depth
NO_EXIT_STATUS = -1

HANDLE, TEXT, ID = c_void_p, c_char_p, c_uint32

# The calls that return an error: their inputs, and the type of their output.
FALLIBLE: Dict[str, Tuple[List[Any], Any]] = {
    "bridge_create": ([TEXT, c_int, c_bool], HANDLE),
    "bridge_label": ([HANDLE, TEXT], None),
    "bridge_aim": ([HANDLE, TEXT, TEXT], None),
    "bridge_place": ([HANDLE, TEXT, TEXT, c_int32, c_uint64], ID),
    "bridge_cost": ([HANDLE, POINTER(ID), c_size_t, c_bool, c_int64, ID, ID, c_int64], ID),
    "bridge_event_real": ([HANDLE, TEXT, c_double], None),
    "bridge_loss": ([HANDLE, TEXT, c_int64, TEXT], None),
    "bridge_store": ([HANDLE, TEXT, TEXT, c_int, c_bool], TEXT),
    "perun_builder_label": ([HANDLE, TEXT, TEXT], None),
    "perun_builder_metric": ([HANDLE, TEXT, TEXT, c_int], ID),
    "perun_builder_thread": ([HANDLE, c_int32, c_int32, TEXT, TEXT], ID),
    "perun_builder_event": ([HANDLE, c_int64, ID, ID, c_int, TEXT], None),
    "perun_builder_event_integer": ([HANDLE, TEXT, c_int64], None),
    "perun_builder_event_text": ([HANDLE, TEXT, TEXT], None),
    "perun_builder_snapshot": ([HANDLE, c_int64, c_int], None),
    "perun_builder_snapshot_entry": ([HANDLE, ID, ID, ID, c_int64], None),
}
# The others: their inputs, and what they return.
PLAIN: Dict[str, Tuple[List[Any], Any]] = {
    "bridge_free": ([HANDLE], None),
    "bridge_builder": ([HANDLE], HANDLE),
    "bridge_function": ([HANDLE, ID, POINTER(TEXT)], None),
    "bridge_duration": ([TEXT], c_int64),
    "bridge_amount": ([c_double, TEXT], TEXT),
    "bridge_hold_interrupts": ([c_int], c_int),
    "bridge_release_interrupts": ([], None),
    "perun_error_message": ([HANDLE], TEXT),
    "perun_error_free": ([HANDLE], None),
}


def load() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(os.path.join(HERE, "bridge.so"))
    except OSError as error:
        raise Failure(f"{error}; load the extension that 'make' or 'make install' left") from None
    for name, (inputs, output) in FALLIBLE.items():
        getattr(loaded, name).argtypes = inputs + ([POINTER(output)] if output else [])
        getattr(loaded, name).restype = HANDLE
    for name, (inputs, result) in PLAIN.items():
        getattr(loaded, name).argtypes = inputs
        getattr(loaded, name).restype = result
    return loaded


def call(name: str, *arguments: Any) -> Any:
    """Call the library with Python's strings. Gives the output, and raises the error."""
    inputs = [os.fsencode(one) if isinstance(one, str) else one for one in arguments]
    if name in PLAIN:
        result = getattr(library, name)(*inputs)
    else:
        kind = FALLIBLE[name][1]
        outputs = [kind()] if kind else []
        error = getattr(library, name)(*inputs, *outputs)
        if error:
            message = call("perun_error_message", error)
            call("perun_error_free", error)
            raise Failure(message)
        result = outputs[0].value if outputs else None
    return os.fsdecode(result) if isinstance(result, bytes) else result


def amount(value: float, unit: str = "ns") -> str:
    return str(call("bridge_amount", value, unit))


library = load()
