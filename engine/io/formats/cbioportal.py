"""A study's folder from cBioPortal: one of its matrices, with its clinical files."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.io.formats import wide
from markerloom.engine.io.formats.base import Format, Input
from markerloom.engine.io.matching import align_samples
from markerloom.engine.io.matrix import Matrix
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.samples import read_samples

_MATRIX = re.compile(r"data_(mrna|expression|rna_seq|mirna|rppa|protein).*\.txt(\.gz)?", re.IGNORECASE)
_DERIVED = re.compile(r"z.?scores|normal_samples|mirna|rppa|protein", re.IGNORECASE)
_CLINICAL = ("data_clinical_sample.txt", "data_clinical_patient.txt")


def study_files(folder: Path) -> list[Path]:
    """Return the matrices and clinical files of a study, and nothing for another folder."""
    files = sorted(file for file in folder.iterdir() if file.is_file())
    is_study = any(file.name in ("meta_study.txt", *_CLINICAL) for file in files)
    return [f for f in files if is_study and (_MATRIX.fullmatch(f.name) or f.name in ("meta_study.txt", *_CLINICAL))]


def read(source: Input, reading: Reading) -> Matrix:
    files = {file.name: file for file in study_files(source.path)}
    if not (matrices := list(filter(_MATRIX.fullmatch, files))):
        raise InputError(
            f"The study {source.path.name} has no matrix of expression, such as data_mrna_seq_v2_rsem.txt."
        )
    measured = [name for name in matrices if not _DERIVED.search(name)]
    doubt = f"The study {source.path.name} has several matrices."
    chosen = reading.choose("part", matrices, measured[0] if len(measured) == 1 else None, doubt)
    matrix = wide.read(Input(files[chosen]), reading)
    if _CLINICAL[0] not in files:
        return replace(matrix, is_oriented=True)
    clinical = read_samples(files[_CLINICAL[0]])
    if _CLINICAL[1] in files and "PATIENT_ID" in clinical:
        patients = read_samples(files[_CLINICAL[1]])
        patients = patients.drop(columns=clinical.columns.drop("PATIENT_ID"), errors="ignore")
        clinical = pd.merge(clinical, patients, "left", "PATIENT_ID") if "PATIENT_ID" in patients else clinical
    repairs = [*matrix.repairs, f"Read {chosen}, with the study's clinical files."]
    samples = align_samples(clinical, matrix.columns.index, files[_CLINICAL[0]], repairs, Reading())
    return replace(matrix, columns=samples, repairs=repairs, is_oriented=True)


FORMAT = Format(
    "cbioportal", "A cBioPortal study", lambda source: source.path.is_dir() and bool(study_files(source.path)), read
)
