"""What a format is, and the file that it is asked about."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.table import Table, find_table, read_rows
from markerloom.engine.io.text import open_text

_START = 1 << 14
# What aligners and counters add to a sample's name.
_ENDINGS = re.compile(
    r"(\.(rna_seq|augmented_star_gene_counts|htseq|counts?|txt|tsv|csv|tab|gz|bam|sam|cram|rcc|genes|isoforms|results)"
    r"|[._-]?(Aligned\.\w+\.out|Aligned\.out|ReadsPerGene\.out|accepted_hits|featureCounts)"
    r"|[._-](sort(ed)?|sortedByCoord|markdup|mkdup|rmdup|dedup(ed)?|umi_dedup|aligned|hisat2?|star|quant|abundance)"
    r"|\.sf)+$",
    re.IGNORECASE,
)
_NAMELESS = re.compile(r"|quant|abundance|salmon|kallisto", re.IGNORECASE)


@dataclass(frozen=True)
class Input:
    """A file or folder, with its first rows at hand for the formats that ask."""

    path: Path

    def has_suffix(self, *suffixes: str) -> bool:
        return self.path.name.lower().endswith(suffixes)

    @cached_property
    def start(self) -> str:
        with open_text(self.path) as file:
            return file.read(_START)

    @cached_property
    def table(self) -> Table:
        return find_table(self.path)

    @cached_property
    def names(self) -> list[str]:
        """The table's headings in lower case, with spaces for R's dots and for underscores."""
        return [plain_name(name) for name in self.table.header]

    def rows(self) -> list[list[str]]:
        return read_rows(self.path)

    def one_sample(self) -> pd.DataFrame:
        return pd.DataFrame(index=pd.Index([sample_name(self.path.absolute().parts)], dtype="str"))


@dataclass(frozen=True)
class Format:
    """`read` gives the `Matrix`, or the file or folder that a container holds.

    `files` matches the names under which a pipeline writes one file for each sample.
    """

    name: str
    title: str
    recognises: Callable[[Input], bool]
    read: Callable[[Input, Reading], Matrix | Path]
    files: str | None = None


def plain_name(name: str) -> str:
    return re.sub(r"[\s._]+", " ", name).strip().casefold()


def sample_name(parts: tuple[str, ...]) -> str:
    """Return the sample that a path stands for: its file's name or, where every sample's is the same, its folder's."""
    names = (_ENDINGS.sub("", part) for part in reversed(parts))
    return next((name for name in names if not _NAMELESS.fullmatch(name)), parts[-1])


def position(names: list[str], pattern: str, path: Path) -> int:
    """Return the first column whose plain name matches, or refuse the file."""
    found = [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
    if not found:
        raise InputError(
            f"{path.name} lacks the column '{pattern.partition('|')[0]}'. Give the file as it was written."
        )
    return found[0]
