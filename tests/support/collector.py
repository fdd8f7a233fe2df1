"""Stores runs as another collector would, through libperun."""

import ctypes
from ctypes import byref, c_char_p, c_int64, c_uint32, c_void_p

from support.perun import BUILD

EXACT, SAMPLED, TIMED = range(3)


def collect(store, name, source, metrics):
    """`metrics` maps (name, unit, noise) to {"a;b": cost}."""
    library = ctypes.CDLL(BUILD / "lib/libperun.so")
    library.perun_error_message.restype = c_char_p

    def call(function, *arguments):
        function = getattr(library, f"perun_{function}")
        function.restype = c_void_p
        error = function(*(word.encode() if isinstance(word, str) else word for word in arguments))
        assert not error, library.perun_error_message(c_void_p(error))

    builder, profile, opened, metric = c_void_p(), c_void_p(), c_void_p(), c_uint32()
    call("builder_create", source, byref(builder))
    for kind, stacks in metrics.items():
        call("builder_metric", builder, *kind, byref(metric))
        for stack, cost in stacks.items():
            node = c_uint32(0)
            for frame in filter(None, stack.split(";")):
                call("builder_call", builder, node.value, frame, None, None, byref(node))
            call("builder_cost", builder, node, 0, metric, c_int64(cost))
    call("builder_finish", builder, byref(profile))
    call("store_open", str(store), byref(opened))
    call("store_add", opened, name, profile, None)
    library.perun_store_close(opened)
    library.perun_profile_free(profile)
