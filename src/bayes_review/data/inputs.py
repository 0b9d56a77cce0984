"""What a job reads, and how."""

from dataclasses import dataclass, field
from pathlib import Path

from bayes_review.data.cohort import Cohort
from bayes_review.data.read import Reading, ReadOptions, Scan, Source, read, scan
from bayes_review.data.reader.options import Kind
from bayes_review.data.reader.sources import paths_of
from bayes_review.progress import progress


@dataclass(frozen=True, eq=False)
class Inputs:
    """Files or a frame, with the reading options and the filters."""

    source: Source
    options: ReadOptions = field(default_factory=ReadOptions)
    cohort: Cohort = field(default_factory=Cohort)

    @staticmethod
    def of(source: Source | Inputs) -> Inputs:
        return source if isinstance(source, Inputs) else Inputs(source)

    @property
    def paths(self) -> list[Path]:
        return paths_of(self.source)

    def read(self, kind: Kind = "any", text: bool = True) -> Reading:
        with progress("Reading"):
            return read(self.source, kind=kind, options=self.options, cohort=self.cohort, text=text)

    def scan(self, kind: Kind = "any", text: bool = True) -> Scan:
        with progress("Reading"):
            return scan(self.source, kind=kind, options=self.options, cohort=self.cohort, text=text)
