"""What a benchmark works with: the binary, the settings, and inputs that are made on first use."""

import mmap
import random
from dataclasses import dataclass
from pathlib import Path

from measure import cost, output, progress

HERE = Path(__file__).resolve().parent


@dataclass
class Context:
    perun: str
    scale: float
    repeat: int
    cache: Path  # kept between runs
    scratch: Path  # empty at the start of each group

    def inputs(self, factor=1):
        """Return the directory of inputs at `factor` times the chosen scale."""
        scale = f"{self.scale * factor:g}"
        directory = self.cache / f"scale-{scale}"
        if (directory / "unfinished").exists() or not (directory / "fp2.data").exists():
            progress(f"making inputs in {directory}")
            output([HERE / "make-inputs", directory, scale])
        return directory

    def folded_pair(self, factor=1):
        return [self.inputs(factor) / name for name in ("a.folded", "b.folded")]

    def shuffled_pair(self):
        """Return the folded pair with its lines in random, but always the same, order."""
        directory = self.cache / f"scale-{self.scale:g}-shuffled"
        directory.mkdir(exist_ok=True)
        pair = self.folded_pair()
        for seed, source in enumerate(pair):
            if not (directory / source.name).exists():
                progress(f"shuffling {source}")
                shuffle_lines(source, directory / source.name, seed)
        return [directory / source.name for source in pair]

    def import_command(self, store, name, path, *options):
        return [self.perun, "import", "--store", store, "--name", name, *options, path]

    def store_of(self, store, paths):
        """Import each of {name: path} into a store of this name, untimed, and return its path."""
        for name, path in paths.items():
            output(self.import_command(self.scratch / store, name, path))
        return self.scratch / store

    def import_job(self, store, name, path, *options):
        """Return a job that imports a file into a fresh store."""
        def job():
            store.unlink(missing_ok=True)
            return cost(self.import_command(store, name, path, *options))
        return job

    def diff_job(self, store, base, target):
        return lambda: cost([self.perun, "diff", "--store", store, base, target])


def shuffle_lines(source, target, seed):
    partial = target.with_suffix(".partial")
    with open(source, "rb") as file, open(partial, "wb") as out, \
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
        spans, start = [], 0
        for line in file:
            spans.append((start, start + len(line)))
            start += len(line)
        random.Random(seed).shuffle(spans)
        out.writelines(text[start:end] for start, end in spans)
    partial.rename(target)
