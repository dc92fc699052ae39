"""One sample as salmon, kallisto or RSEM quantified it."""

from dataclasses import replace
from functools import partial

from markerloom.engine.data.scale import Scale
from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.matrix import Matrix, read_matrix
from markerloom.engine.io.reading import Reading


def _names(source: Input) -> list[str]:
    return [name.replace(" ", "") for name in source.names]


def _read(ids: tuple[str, ...], counts: str, source: Input, reading: Reading) -> Matrix:
    header, names = source.table.header, _names(source)
    offered = [header[index] for index, name in enumerate(names) if name in (counts, "tpm", "fpkm")]
    usual = None if reading.trained_on == "linear" else header[names.index(counts)]
    doubt = f"The panel was not trained on counts, and {source.path.name} holds several measures."
    chosen = header.index(reading.choose("values", offered, usual, doubt))
    key = next(name for name in ids if name in names)
    genes = [index for index, name in enumerate(names) if name == "geneid" != key]
    matrix = read_matrix(source.table, [chosen], names.index(key), genes)
    scale: Scale = "counts" if names[chosen] == counts else "linear"
    repairs = [*matrix.repairs, f"Took the values from the column '{header[chosen]}'."]
    return replace(matrix, columns=source.one_sample(), repairs=repairs, scale=scale, of_transcripts=key != "geneid")


def _format(name: str, title: str, ids: tuple[str, ...], counts: str, files: str) -> Format:
    def recognises(source: Input) -> bool:
        names = set(_names(source))
        return not names.isdisjoint(ids) and {counts, "tpm"} <= names and names.isdisjoint(("sample", "sampleid"))

    return Format(name, title, recognises, partial(_read, ids, counts), files)


FORMATS = [
    _format("salmon", "salmon", ("name",), "numreads", r"(.*[._-])?quant(\.genes)?\.sf|.*\.sf"),
    _format("kallisto", "kallisto", ("targetid",), "estcounts", r"(.*[._-])?abundance\.tsv"),
    _format("rsem", "RSEM", ("transcriptid", "geneid"), "expectedcount", r".*\.(genes|isoforms)\.results"),
]
