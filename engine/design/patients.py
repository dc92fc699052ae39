"""Finding the samples of one patient where no column is known to name it: by ids, other columns and profiles."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.core.errors import quoted
from markerloom.engine.design.likeness import Likeness
from markerloom.engine.design.replicates import MOST_REPLICATES, joined, link_patients, numbered_patients, pairs_within

_REPLICATE = re.compile(
    r"(?<![a-z])(?:(?:tech(?:nical)?[-_. ]?)?rep(?:l|licate|eat)?|(?:re)?run|tech|dup(?:licate)?|aliquot|lane)"
    r"[-_. #]?(?:\d+|[a-f])?(?![a-z\d])|(?<=[-_. ])(?:t?r\d|l00\d)(?![a-z\d])",
    re.IGNORECASE,
)
# Numbers that tell conditions or batches apart, and not patients.
_CONDITION = re.compile(
    r"(day|week|time|dose|batch|plate|site|group|stage)[-_. ]?\d+|\d+[-_ ]?(h|hrs?|d|min|wk|[nuµm]m)(?![a-z])",
    re.IGNORECASE,
)
# Samples that share one of these are alike too. The verdict judges them as confounders.
_TECHNICAL = re.compile(
    r"batch|chip|slide|sentrix|kit|flow.?cell|plate|plex|lane|pool|date|(?<![a-z])run", re.IGNORECASE
)
_PART = r"[^\W\d_]+|\d+"
_MOST_PARTS, _MOST_PAIRS = 8, 100
# In standard deviations: how much more alike the usual pair must be, and that times the root of their number.
_LEAST_EXCESS, _LEAST_EVIDENCE = 1.5, 6
# Larger groups that mix the classes are batches.
_MOST_IN_MIXED_GROUP = 4
_MOST_SAMPLES = 12


def find_patients(
    named: pd.Series, samples: pd.DataFrame, expression: pd.DataFrame, labels: pd.Series, is_stated: bool
) -> tuple[Ints, list[str]]:
    """Number each sample's patient, starting from the ids `named`, and say in sentences what else was joined.

    Where the user has stated the patients, only identical profiles are joined.
    """
    classes = pd.factorize(labels, use_na_sentinel=False)[0]
    patients, notes = numbered_patients(named), []

    def join(pairs: Ints, what: str) -> None:
        nonlocal patients
        before, patients = patients, joined(patients, pairs)
        if fewer := before.max() - patients.max():
            example = samples.index[pairs[:, before[pairs[0]] != before[pairs[1]]][:, 0]]
            notes.append(
                f"Took samples {what}, such as {quoted(example)}, for one patient's, so there are {fewer} "
                f"patient{'s' * int(fewer > 1)} fewer than the ids say."
            )

    if not is_stated:
        for ids in (samples.index.to_series(), named):
            join(_numbered_replicates(ids, classes), "whose ids differ only in a replicate's number")
    by_profile = pairs_within(pd.Series(link_patients(named, expression, labels, by_likeness=not is_stated)))
    if not is_stated and (found := _best_grouping(samples, Likeness(expression.to_numpy()), classes)):
        pairs, what, excess = found
        # Replicates share their age too, but strangers of one age are no more alike than others.
        surer = joined(patients, by_profile)
        is_new = surer[pairs[0]] != surer[pairs[1]]
        if not is_new[: len(excess)].any() or np.median(excess[is_new[: len(excess)]]) >= _LEAST_EXCESS:
            join(pairs, f"that have like profiles and {what}")
    join(by_profile, "with the same or nearly the same profile")
    if notes and not is_stated:
        notes[-1] += " If each sample is from another patient, say so with --patient sample."
    return patients, notes


def _numbered_replicates(ids: pd.Series, classes: Ints) -> Ints:
    """Pairs such as P01_rep1 and P01_rep2, unless the rest of the id names a group, as in tumour_rep1."""
    members: dict[str, list[int]] = defaultdict(list)
    names = ids.fillna("").tolist()
    for position, name in enumerate(names):
        stem = " ".join(re.findall(_PART, _REPLICATE.sub("", name).casefold()))
        if re.search(r"\d", _CONDITION.sub("", stem)):
            members[stem].append(position)
    groups = [rows for rows in members.values() if len(rows) > 1 and any(_REPLICATE.search(names[r]) for r in rows)]
    class_sizes = np.bincount(classes)
    patients = [
        rows
        for rows in groups
        if len(set(classes[rows])) == 1 and len(rows) < min(class_sizes[classes[rows[0]]], _MOST_SAMPLES + 1)
    ]
    # Where each run numbers its own samples, as run1_03 and run2_03, some of them share a class by chance.
    pairs = [pair for rows in patients for pair in pairwise(rows)] if len(patients) > 0.8 * len(groups) else []
    return np.array(pairs, int).reshape(-1, 2).T


def _best_grouping(samples: pd.DataFrame, likeness: Likeness, classes: Ints) -> tuple[Ints, str, Floats] | None:
    """The grouping that the profiles bear out best: its pairs, its description, and its first pairs' likeness."""
    best, most, seen = None, float(_LEAST_EVIDENCE), set()
    for what, groups in _groupings(samples):
        pairs = pairs_within(groups)
        if pairs.tobytes() in seen or not _may_be_patients(groups, pairs, classes):
            continue
        seen.add(pairs.tobytes())
        by_depth = likeness.excess(pairs[:, :_MOST_PAIRS], classes)
        excess = by_depth[np.median(by_depth, axis=1).argmax()]
        evidence = excess.mean() * np.sqrt(pairs.shape[1])
        if np.median(excess) >= _LEAST_EXCESS and evidence > most:
            best, most = (pairs, what, excess), evidence
    return best


def _groupings(samples: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each column, and the ids cut short at either end."""
    for name, values in samples.items():
        if not _TECHNICAL.search(name):
            yield f"the same '{name}'", values
    parts = [re.findall(_PART, name) for name in samples.index]
    for count in range(1, min(max(map(len, parts)), _MOST_PARTS)):
        for kept in (slice(count), slice(-count), slice(count, None), slice(-count, None)):
            stems = pd.Series([" ".join(id_parts[kept]) or None for id_parts in parts], dtype="str")
            # Among numbered patients, a stem with no number names a kind of sample.
            is_numbered = stems.str.contains(r"\d")
            yield "like ids", stems.where(is_numbered) if is_numbered.mean() > 0.5 else stems


def _may_be_patients(groups: pd.Series, pairs: Ints, classes: Ints) -> bool:
    """Small groups, of which each class has enough to validate on."""
    if pairs.shape[1] < 3:
        return False
    is_nested = (classes[pairs[0]] == classes[pairs[1]]).mean() >= 0.9
    sizes = groups.value_counts()
    if sizes.max() > _MOST_SAMPLES or sizes.median() > (MOST_REPLICATES if is_nested else _MOST_IN_MIXED_GROUP):
        return False
    patients = pd.Series(joined(np.arange(len(classes)), pairs))
    return bool(patients.groupby(classes).nunique().median() >= 3)
