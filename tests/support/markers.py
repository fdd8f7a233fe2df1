"""A profile's events, as its export for the Firefox Profiler shows them."""

import json
from collections import namedtuple

Marker = namedtuple("Marker", "thread name fields")


def markers(perun, *profile):
    exported = json.loads(perun("export", "--format", "gecko", *profile).stdout)
    strings = exported["shared"]["stringArray"]
    return [Marker(thread["name"], strings[name], fields or {})
            for thread in exported["threads"]
            for name, fields in zip(thread["markers"]["name"], thread["markers"]["data"])]
