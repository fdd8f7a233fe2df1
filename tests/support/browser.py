"""Drives Chromium through browser.js, which lists the actions."""

import json
import os
import shutil
import subprocess
from pathlib import Path


class Browser:
    def __init__(self, build):
        self.process = subprocess.Popen(
            ["node", Path(__file__).with_suffix(".js"), shutil.which("chromium")],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8",
            env={**os.environ, "NODE_PATH": str(build / "node/node_modules")})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def step(self, *words):
        print(json.dumps(words, default=str), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert not answer["errors"], answer["errors"]
        return answer["result"]

    def __getattr__(self, action):
        return lambda *args: self.step(action, *args)

    def open(self, file, fragment="", **options):
        """Give the milliseconds until the first picture."""
        return self.step("open", file, fragment, options)

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def rows(self, selector="[role=grid]"):
        """Each row as {heading: value}; a value is the cell's full number, or else its text."""
        head, *rows = self.table(selector)
        return [{title: text if exact is None else exact
                 for (title, _), (text, exact) in zip(head, row)} for row in rows]

    def boxes(self):
        """The flame graph's boxes that have a label, by that."""
        [drawn] = self.drawn("#flame-canvas")
        return {box["label"]: box for box in drawn if "label" in box}

    def shares(self):
        boxes = self.boxes()
        return {label: (box["width"] + 1) / (boxes["all"]["width"] + 1)
                for label, box in boxes.items() if label != "all"}

    def place_of(self, label):
        box = self.boxes()[label]
        return "#flame-canvas", box["x"] + box["width"] / 2, box["y"] + 5

    def tooltip(self, label):
        self.hover_at(*self.place_of(label))
        return self.texts("[role=tooltip] > div")[-1]
