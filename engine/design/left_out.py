"""The kinds of sample that a run leaves out, such as normal tissue. They show what its panel must not call."""

import re

import numpy as np
import pandas as pd

from markerloom.engine.core.arrays import Flags, Floats, Ints
from markerloom.engine.design.annotations import NORMAL, outcome_columns
from markerloom.engine.design.quality import variable_features

# A kind is stored in the panel, so it must never stand for one or two people.
FEWEST_PATIENTS = 5
UNNAMED = "a group with no class"
_ABOUT_THE_KIND = re.compile(
    r"tissue|organ|type|histolog|diagnos|disease|class|lineage|condition|tumou?r|cancer", re.IGNORECASE
)
_AXES, _PURITY, _BY_CHANCE = 10, 0.9, 1e-5


def left_out_kinds(
    expression: pd.DataFrame, samples: pd.DataFrame, labels: pd.Series, dropped: pd.Series, patients: Ints
) -> pd.Series:
    """Each sample's kind; missing for those with a label, and for others that nothing sets apart from those.

    `dropped` holds the classes that the user left out.
    """
    kinds, has_label = pd.Series(None, labels.index, dtype="str"), labels.notna()

    def claim(members: pd.Series | Flags, name: str) -> None:
        members = members & ~has_label & kinds.isna()
        if len(np.unique(patients[members])) >= FEWEST_PATIENTS:
            kinds[members] = name

    if has_label.all():
        return kinds
    for name in dropped.dropna().unique():
        claim(dropped == name, name)
    for column in outcome_columns(samples):
        for value, count in samples[column][~has_label].value_counts().items():
            members = samples[column] == value
            is_absent = 10 * (members & has_label).sum() < min(count, has_label.sum() / 5)
            if is_absent and (_ABOUT_THE_KIND.search(column) or NORMAL.fullmatch(value)):
                claim(members, f"{column} {value}")
    if (rest := kinds.isna().to_numpy())[~has_label].sum() >= FEWEST_PATIENTS:
        for number, rows in enumerate(_apart(expression.to_numpy()[rest], ~has_label.to_numpy()[rest]), 1):
            members = np.isin(np.arange(len(rest)), np.flatnonzero(rest)[rows])
            claim(members, UNNAMED if number == 1 else f"{UNNAMED}, {number}")
    return kinds


def _apart(values: Floats, is_left_out: Flags) -> list[list[int]]:
    """The largest branches of a clustering of all samples that hold hardly any with a label."""
    # Imported here, as most runs leave nothing out.
    from scipy.cluster.hierarchy import to_tree, ward
    from scipy.special import bdtrc
    from sklearn.utils.extmath import randomized_svd

    centred = variable_features(values)[0]
    axes, lengths, _ = randomized_svd(centred, min(_AXES, *centred.shape), random_state=0)
    waiting, branches = [to_tree(ward(axes * lengths))], []
    while waiting:
        rows = (node := waiting.pop()).pre_order()
        count = is_left_out[rows].sum()
        if count >= _PURITY * len(rows) and bdtrc(count - 1, len(rows), is_left_out.mean()) < _BY_CHANCE:
            branches.append(rows)
        elif count >= FEWEST_PATIENTS:
            waiting += [node.left, node.right]
    return branches
