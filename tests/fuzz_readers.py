"""Coverage-guided fuzzing of the readers, for which any error but `InputError` is a fault. Needs atheris.

Usage: python tests/fuzz_readers.py CORPUS [SEED_FOLDER...] [-max_total_time=SECONDS]
"""

import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["markerloom"]):
    from markerloom.engine import InputError, read_cohort
    from markerloom.engine.io.gene_lists import read_gene_list, read_gene_sets
    from markerloom.engine.io.network import read_network
    from markerloom.engine.models.panel import Panel

FOLDER = Path(tempfile.mkdtemp())
MATRIX = FOLDER / "matrix.tsv"
MATRIX.write_text("gene\tS1\tS2\tTCGA-AA-0001-01A\nTP53\t1.5\t2\t3\n1007_s_at\t4\t5\t6.5\n")
# The first byte of an input chooses among these, and the rest is the file.
READERS = [
    ("expression.txt", read_cohort),
    ("samples.txt", lambda path: read_cohort(MATRIX, path)),
    ("samples.cls", lambda path: read_cohort(MATRIX, path)),
    ("platform.txt", lambda path: read_cohort(MATRIX, platform=path)),
    ("network.txt", read_network),
    ("network.sif", read_network),
    ("sets.gmt", read_gene_sets),
    ("genes.txt", read_gene_list),
    ("panel.json", Panel.load),
    ("counts/sample.txt", lambda path: read_cohort(path.parent)),
]
faults = set()


def read(data):
    """Each distinct fault is printed and saved once, and the search goes on."""
    name, reader = READERS[sum(data[:1]) % len(READERS)]
    (path := FOLDER / name).write_bytes(data[1:])
    try:
        reader(path)
    except InputError:
        pass
    except Exception as error:
        place = [frame for frame in traceback.extract_tb(error.__traceback__) if "engine" in frame.filename][-1]
        if (place.filename, place.lineno) not in faults:
            faults.add((place.filename, place.lineno))
            (saved := FOLDER / f"fault-{len(faults)}").write_bytes(data)
            print(f"FAULT {name} {saved}: {error!r:.100} at {Path(place.filename).name}:{place.lineno}", flush=True)


def add_seeds(corpus, folders):
    """The top left corner of every file, for every reader."""
    corpus.mkdir(exist_ok=True)
    for number, file in enumerate(file for folder in folders for file in folder.rglob("*") if file.is_file()):
        corner = b"\n".join(b"\t".join(line.split(b"\t")[:10]) for line in file.read_bytes().splitlines()[:12])
        for index in range(len(READERS)):
            (corpus / f"seed-{number}-{index}").write_bytes(bytes([index]) + corner[:1500])


if __name__ == "__main__":
    corpus, *seeds = (Path(argument) for argument in sys.argv[1:] if not argument.startswith("-"))
    (FOLDER / "counts").mkdir()
    add_seeds(corpus, seeds)
    warnings.simplefilter("ignore")
    atheris.Setup([sys.argv[0], str(corpus), *(flag for flag in sys.argv[1:] if flag.startswith("-"))], read)
    atheris.Fuzz()
