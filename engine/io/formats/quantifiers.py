"""One sample as salmon, kallisto or RSEM quantified it."""

from dataclasses import replace
from functools import partial

from markerloom.engine.data.scale import Scale
from markerloom.engine.io.formats.base import Format, Input, plain_name
from markerloom.engine.io.matrix import Matrix, read_matrix
from markerloom.engine.io.reading import Reading


def _read(counts: str, source: Input, reading: Reading) -> Matrix:
    header, names = source.table.header, source.names
    offered = [name for name in header if plain_name(name) in (counts, "tpm", "fpkm")]
    chosen = reading.choose("values", offered, header[names.index(counts)])
    genes = [index for index, name in enumerate(names) if index and name == "gene id"]
    matrix = read_matrix(source.table, [header.index(chosen)], described=genes)
    scale: Scale = "counts" if plain_name(chosen) == counts else "linear"
    repairs = [*matrix.repairs, f"Took the values from the column '{chosen}'."]
    return replace(
        matrix, columns=source.one_sample(), repairs=repairs, scale=scale, of_transcripts=names[0] != "gene id"
    )


def _format(name: str, title: str, ids: tuple[str, ...], counts: str, files: str) -> Format:
    def recognises(source: Input) -> bool:
        return source.names[0] in ids and {counts, "tpm"} <= set(source.names)

    return Format(name, title, recognises, partial(_read, counts), files)


FORMATS = [
    _format("salmon", "salmon", ("name",), "numreads", r"(.*[._-])?quant(\.genes)?\.sf|.*\.sf"),
    _format("kallisto", "kallisto", ("target id",), "est counts", r"(.*[._-])?abundance\.tsv"),
    _format("rsem", "RSEM", ("gene id", "transcript id"), "expected count", r".*\.(genes|isoforms)\.results"),
]
