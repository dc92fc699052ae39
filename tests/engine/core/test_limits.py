import gzip
import subprocess
import sys
import zipfile

import pytest

from markerloom.engine import InputError, read_cohort
from markerloom.engine.core import limits
from markerloom.engine.core.storage import data_folder
from markerloom.engine.io.gene_lists import read_gene_sets
from markerloom.engine.io.network import read_network
from markerloom.engine.runs import archive
from markerloom.engine.runs.pipeline import execute
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.history import import_run

HEADER, ROW = b"gene" + b"".join(b"\tS%d" % index for index in range(50)) + b"\n", b"TP53" + b"\t1.5" * 50 + b"\n"


def write_bomb(path, repeated, gigabytes):
    member = gzip.compress(repeated * (10**7 // len(repeated)))
    path.write_bytes(gzip.compress(HEADER) + member * 100 * gigabytes)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="Needs ulimit -v.")
def test_a_gzip_file_of_twenty_gigabytes_is_refused_within_six_of_memory(tmp_path):
    bomb = write_bomb(tmp_path / "bomb.tsv.gz", ROW, 20)
    command = [sys.executable, "-P", "-m", "markerloom.app", "run", bomb, "--out", tmp_path / "out"]
    done = subprocess.run(["bash", "-c", 'ulimit -v 6000000; exec "$@"', "-", *command], capture_output=True, text=True)

    assert done.returncode == 2
    assert done.stderr.startswith("Error: bomb.tsv.gz unpacks to more than 6 GB")
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("read", [read_cohort, read_network, read_gene_sets])
def test_an_endless_line_and_a_huge_file_are_refused(tmp_path, read):
    with pytest.raises(InputError, match="line of over 50 MB"):
        read(write_bomb(tmp_path / "line.gz", b"1", 1))
    with (tmp_path / "huge.tsv").open("wb") as file:
        file.truncate(limits.MOST_BYTES + 1)
    with pytest.raises(InputError, match="is more than 6 GB"):
        read(tmp_path / "huge.tsv")


def test_the_limits_lie_above_the_pan_cancer_matrix(tmp_path):
    limits.check_shape(20_531, 11_069, tmp_path)
    limits.check_size(20_531 * 11_069 * len("12.345678901234567\t"), tmp_path)
    with pytest.raises(InputError, match="30,000 samples"):
        limits.check_shape(30_001, 30_001, tmp_path)


def test_too_many_rows_are_refused_while_reading(tmp_path):
    (path := tmp_path / "long.tsv").write_bytes(b"gene\tA\tB\n" + b"TP53\t1\t2\n" * 1_000_001)
    with pytest.raises(InputError, match="1,000,000 features"):
        read_cohort(path)


def test_a_declared_size_is_checked_before_anything_is_loaded(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path := tmp_path / "empty.h5ad", "w") as file:
        file.create_dataset("X", (500_000, 500_000), "f4", chunks=True)
    with pytest.raises(InputError, match="500,000 by 500,000"):
        read_cohort(path)


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(path := tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet.xml", bytes(2000))
    monkeypatch.setattr(limits, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_cohort(path)


def test_work_that_would_not_fit_in_free_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 10**8)
    with pytest.raises(InputError, match=r"too little memory: a run on Leukaemia demo .* 0\.1 GB is free"):
        execute(Request.checked(source={"expression": "demo"}), tmp_path / "run")
    (path := tmp_path / "long.tsv").write_bytes(HEADER + ROW * 100_000)
    with pytest.raises(InputError, match="too little memory: reading the rest"):
        read_cohort(path)


def test_an_archive_cannot_write_outside_its_folder_or_unpack_without_end(demo_run, tmp_path, monkeypatch):
    (path := tmp_path / "run.zip").write_bytes(archive.pack(demo_run))
    with zipfile.ZipFile(path, "a") as packed:
        for name in ("../../../escaped.json", str(tmp_path / "escaped.tsv"), "..\\..\\escaped.json", "model.pkl"):
            packed.writestr(name, "{}")
    folder = import_run(path).run.folder

    assert {file.parent for file in tmp_path.rglob("*escaped*")} == {folder}
    assert not list(data_folder().rglob("*.pkl"))
    monkeypatch.setattr(archive, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="too much for a run"):
        import_run(path)
