"""Tables that give each probe's or transcript's gene, and recognising the bundled arrays."""

import re
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from markerloom.engine.core.errors import InputError, quoted
from markerloom.engine.io.table import MISSING, find_table
from markerloom.engine.knowledge.genes import ENTREZ_HEADING, possible_symbols
from markerloom.engine.knowledge.paths import BUNDLE

SYMBOL_COLUMN = re.compile(r"(?!unigene).*(symbol|hugo|hgnc(?!.?id)|gene[ _.]?name)|genes?$|.*ensembl", re.IGNORECASE)
NO_ARRAY = "none"
_LEAST_SHARE, _WHOLE_SHARE = 1 / 3, 0.995
# The maps were made in different years, so a larger array's may know a few more of a smaller array's probes.
_NEARLY_AS_MANY = 0.93


def read_probe_map(path: Path) -> pd.Series:
    """Read each probe's gene from two columns or a GEO platform file. The series is named for the genes' column."""
    table = find_table(path)
    names = table.header
    named = [
        i
        for pattern in (SYMBOL_COLUMN, re.compile("gene_assignment"), ENTREZ_HEADING)
        for i in range(1, len(names))
        if pattern.match(names[i])
    ]
    if not named and SYMBOL_COLUMN.match(names[0]) and len(names) == 2:
        named = [0]
    if not named and len(names) > 2 and not (names[1].startswith("ENS") or possible_symbols(names[1])):
        raise InputError(f"{path.name} has no column of gene symbols. Its columns are {quoted(names, 8)}.")
    column = named[0] if named else 1
    if not named:
        # If the first row was a header after all, it maps no probe.
        table = table.without_header(list(map(str, range(len(names)))))
    pairs = table.frame([0 if column else 1, column]).set_axis(["probe", "gene"], axis="columns")
    if names[column] == "gene_assignment":
        # Affymetrix lists "transcript // symbol // ..." for each transcript, joined by "///".
        pairs["gene"] = ["///".join(re.findall(r"(?:^|///)[^/]*// *([^ /]+)", cell)) for cell in pairs["gene"]]
    pairs = pairs[~pairs["gene"].isin([*MISSING, "---"])].drop_duplicates()
    # A probe listed under two genes measures neither for certain.
    return pairs.drop_duplicates("probe", keep=False).set_index("probe")["gene"].rename(names[column])


@cache
def bundled_arrays() -> dict[str, Path]:
    return {path.name.partition(".")[0]: path for path in sorted((BUNDLE / "platforms").glob("*.tsv*"))}


@cache
def _probes(array: str) -> pa.ChunkedArray:
    wanted = pyarrow.csv.ConvertOptions(column_types={"probe": pa.string()}, include_columns=["probe"])
    return pyarrow.csv.read_csv(bundled_arrays()[array], None, pyarrow.csv.ParseOptions(delimiter="\t"), wanted)[
        "probe"
    ]


def recognise_array(ids: pd.Index) -> str | None:
    """Name the smallest bundled array that holds these probes."""
    given = pa.array(ids.unique().tolist(), pa.string())
    shares = {array: pc.sum(pc.is_in(_probes(array), given)).as_py() / len(given) for array in bundled_arrays()}
    if (best := max(shares.values())) <= _LEAST_SHARE:
        return None
    enough = _WHOLE_SHARE if best >= _WHOLE_SHARE else _NEARLY_AS_MANY * best
    return min((array for array, share in shares.items() if share >= enough), key=lambda array: len(_probes(array)))
