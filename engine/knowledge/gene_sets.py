"""The bundled gene set libraries."""

import gzip
from dataclasses import dataclass
from functools import cache

from markerloom.engine.knowledge.paths import BUNDLE


@dataclass(frozen=True)
class Library:
    """`layer` names the network layer that was derived from the library, if any."""

    title: str
    file: str
    prefix: str = ""
    layer: str | None = None


LIBRARIES = (
    Library("Hallmark", "hallmark", "HALLMARK_"),
    Library("Reactome", "reactome", "REACTOME_", layer="Pathway"),
    Library("WikiPathways", "wikipathways", "WP_"),
    Library("GO process", "go_bp"),
    Library("GO function", "go_mf"),
    Library("GO component", "go_cc", layer="Co-localisation"),
)


@cache
def gene_sets(library: Library) -> dict[str, list[str]]:
    with gzip.open(BUNDLE / "gene_sets" / f"{library.file}.gmt.gz", "rt", encoding="utf-8") as lines:
        rows = [line.rstrip("\n").split("\t") for line in lines]
    return {_readable(name, library.prefix): genes for name, _, *genes in rows}


def _readable(name: str, prefix: str) -> str:
    # MSigDB's names are all capitals; they stay so, since lower case would garble the gene symbols in them.
    return name.removeprefix(prefix).replace("_", " ") if prefix else name
