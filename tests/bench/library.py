"""libperun in this process, so that reading and writing are timed without anything else."""

import ctypes
import os
import time
from pathlib import Path

from measure import Cost, Failure

ENTER, EXIT, HEAP, EXACT = 0, 1, 0, 0


def timed(work):
    """Return a job for `interleave` that takes the CPU time of a function."""
    def job():
        start = time.process_time()
        work()
        return Cost(time.process_time() - start, 0)
    return job


class Library:
    def __init__(self, perun):
        self.native = ctypes.CDLL(Path(perun).resolve().parents[1] / "lib/libperun.so")
        self.native.perun_error_message.restype = ctypes.c_char_p

    def call(self, name, *arguments):
        """Call perun_NAME, which returns an error."""
        function = getattr(self.native, f"perun_{name}")
        function.restype = ctypes.c_void_p
        if error := function(*(os.fsencode(argument) if isinstance(argument, (str, Path))
                               else argument for argument in arguments)):
            raise Failure(self.native.perun_error_message(ctypes.c_void_p(error)).decode())

    def make(self, name, *arguments):
        """Likewise, and return the object that it gives through its last argument."""
        made = ctypes.c_void_p()
        self.call(name, *arguments, ctypes.byref(made))
        return made

    def find(self, name, *arguments):
        """Likewise for an id."""
        found = ctypes.c_uint32()
        self.call(name, *arguments, ctypes.byref(found))
        return found.value

    def free(self, profile):
        self.native.perun_profile_free(profile)

    def save(self, path, profile):
        """Write a fresh store, with the profile under the name "it"."""
        path.unlink(missing_ok=True)
        store = self.make("store_open", path)
        self.call("store_add", store, "it", profile, None)
        self.native.perun_store_close(store)

    def load(self, path):
        """Read all of what `save` wrote, streams included."""
        store = self.make("store_open", path)
        self.free(self.make("store_load", store, "it"))
        self.native.perun_store_close(store)

    def read(self, *paths):
        for path in paths:
            self.free(self.make("profile_read", path))


class Builder:
    """A profile of one metric and no threads, whose stacks are tuples of names, root first."""

    def __init__(self, library, metric, unit):
        self.library, self.contexts = library, {(): 0}
        self.handle = library.make("builder_create", "bench")
        self.metric = library.find("builder_metric", self.handle, metric, unit, EXACT)

    def context(self, stack):
        if stack not in self.contexts:
            self.contexts[stack] = self.library.find(
                "builder_call", self.handle, self.context(stack[:-1]), stack[-1], None, None)
        return self.contexts[stack]

    def add(self, kind, *arguments):
        self.library.call(f"builder_{kind}", self.handle, *arguments)

    def value(self, kind, stack, value, *when):
        """Add a cost, a snapshot_entry or, with its time, a sample."""
        self.add(kind, *map(ctypes.c_int64, when), self.context(stack), 0, self.metric,
                 ctypes.c_int64(value))

    def event(self, kind, stack, when):
        self.add("event", ctypes.c_int64(when), self.context(stack), 0, kind, "")

    def snapshot(self, when):
        self.add("snapshot", ctypes.c_int64(when), HEAP)

    def finish(self):
        return self.library.make("builder_finish", self.handle)
