"""Summing the transcripts that a quantifier reports by their genes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from markerloom.engine.core.errors import InputError, Question, quoted
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.probe_maps import read_probe_map
from markerloom.engine.io.reading import Reading
from markerloom.engine.knowledge.genes import column_symbols

_VERSION = r"\.\d+$"


def summed_by_gene(matrix: Matrix, path: Path, reading: Reading) -> Matrix:
    """Return the matrix with a row for each gene. A probe map that served for that is taken from the `reading`."""
    if (genes := _genes(matrix.rows, path, reading)) is None:
        return matrix
    codes, names = pd.factorize(genes)
    sums = np.empty((len(matrix.columns), len(names)), np.float32)
    for sample, values in enumerate(matrix.values.T):
        sums[sample] = np.bincount(codes + 1, values)[1:]
    repairs = [*matrix.repairs, f"Summed {(codes >= 0).sum():,} transcripts into {len(names):,} genes."]
    if (codes < 0).any():
        lost = matrix.rows.index[codes < 0]
        repairs.append(f"Left out {len(lost):,} transcripts whose gene is not listed: {quoted(lost, 3)}.")
    rows = pd.DataFrame(index=pd.Index(names, dtype="str", name=genes.name))
    return replace(matrix, values=sums.T, rows=rows, repairs=repairs, typed_row=None, typed_column=None)


def _genes(transcripts: pd.DataFrame, path: Path, reading: Reading) -> pd.Series | None:
    """Return each transcript's gene, or None where the rows are genes already."""
    ids = pd.Series(transcripts.index, dtype="str")
    if reading.platform is None:
        if not transcripts.columns.empty:
            return transcripts.iloc[:, 0].replace("", None)
        # GENCODE's FASTA headers hold the transcript, and then the gene.
        if ids.str.match(r"ENS\w+[.\d]*\|ENS").all():
            return ids.str.replace(r"^[^|]*\||\|.*", "", regex=True).rename(None)
        some = ids[:: 1 + len(ids) // 1000]
        if 2 * (some.str.match(r"ENS[A-Z]*G\d") | pd.notna(column_symbols(some.tolist()))).sum() > len(some):
            return None
    if (table := reading.platform or reading.transcripts) is None:
        raise Question(
            f"{path.name} holds transcripts, such as {quoted(ids, 2)}. To sum them by gene, give the pipeline's table "
            "of transcripts and genes, often named tx2gene, with --platform."
        )
    listed = read_probe_map(table)
    genes = ids.map(listed)
    if genes.isna().any():
        bare = listed.set_axis(listed.index.str.replace(_VERSION, "", regex=True))
        without_version = ids.str.replace(r"\|.*", "", regex=True).str.replace(_VERSION, "", regex=True)
        genes = genes.fillna(without_version.map(bare[~bare.index.duplicated(keep=False)]))
    if 2 * genes.count() < len(genes):
        raise InputError(
            f"{table.name} lists only {genes.count():,} of the {len(genes):,} transcripts. "
            f"It has {quoted(listed.index, 2)}; {path.name} has {quoted(ids[genes.isna()], 2)}. "
            "Give the table that belongs to the pipeline's index."
        )
    reading.platform = None
    return genes.rename(listed.name)
