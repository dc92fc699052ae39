"""A few steady genes that are measured beside a panel, so that one sample shows the scale that it is on."""

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveFloat

from markerloom.engine.core.arrays import Flags, Floats, Ints

BANDS, IN_A_BAND, FEWEST = 4, 2, 3
DEVIATIONS = 4
# Genes below this place in the order of expression are mostly background, which another assay would not reproduce.
_LOWEST_PLACE = 0.3


class ReferenceGenes(BaseModel, frozen=True, allow_inf_nan=False):
    """The steadiest genes at each level of expression, with how far their mean offset and their slope may stray.

    `places` are positions among the panel's landmarks.
    """

    places: list[NonNegativeInt]
    level_limit: PositiveFloat
    slope_limit: PositiveFloat

    @classmethod
    def fit(cls, landmarks: Floats, patients: Ints) -> ReferenceGenes | None:
        """Choose them among the training samples' landmarks, which come least expressed first."""
        count = landmarks.shape[1]
        if count < FEWEST or not patients.any():
            return None
        bands = np.array_split(np.arange(int(_LOWEST_PLACE * count) if count > 20 else 0, count), BANDS)

        def steadiest(values: Floats) -> Ints:
            scales = values.std(axis=0)
            return np.concatenate([band[scales[band].argsort(kind="stable")[:IN_A_BAND]] for band in bands])

        # Genes that were chosen for being steady are less so in other samples, so each half judges the other's.
        strays = []
        for half in (patients % 2 == 0, patients % 2 == 1):
            values = landmarks[:, steadiest(landmarks[half])]
            strays.append(offset_and_slope(values[~half], values[half].mean(axis=0)))
        typical, farthest = np.quantile(np.abs(np.hstack(strays)), [0.5, 0.98], axis=1)
        level, slope = np.maximum(DEVIATIONS * 1.4826 * typical, farthest).clip(1e-3)
        return cls(places=steadiest(landmarks).tolist(), level_limit=level, slope_limit=slope)

    def among(self, kept: Flags, room: float) -> ReferenceGenes | None:
        """Return those that are among the `kept` landmarks, with `room` times the limits; None if too few are."""
        places = [int(kept[:place].sum()) for place in self.places if kept[place]]
        room *= np.sqrt(len(self.places) / max(len(places), 1))
        limits = {"level_limit": room * self.level_limit, "slope_limit": room * self.slope_limit}
        return ReferenceGenes(places=places, **limits) if len(places) >= FEWEST else None

    def examine(self, landmarks: Floats, means: Floats) -> tuple[Floats, Flags]:
        """Each sample's mean offset, missing where it has too few of these genes, and whether it is off the scale."""
        values = landmarks[:, self.places]
        level, slope = offset_and_slope(values, means[self.places])
        room = np.sqrt(len(self.places) / (~np.isnan(values)).sum(axis=1).clip(1))
        return level, (np.abs(level) > room * self.level_limit) | (np.abs(slope) > room * self.slope_limit)


def offset_and_slope(values: Floats, means: Floats, fewest: int = FEWEST) -> Floats:
    """Return the mean and the slope of each sample's departures from the `means`.

    They are missing where it has under `fewest` values.
    """
    present = ~np.isnan(values)
    counts = np.where(present.sum(axis=1) >= fewest, present.sum(axis=1), np.nan)
    offsets = np.where(present, values - means, 0).astype(float)
    centred = (means - (present * means).sum(axis=1, keepdims=True) / counts[:, None]) * present
    slopes = (offsets * centred).sum(axis=1) / np.maximum(np.square(centred).sum(axis=1), 1e-9)
    return np.array([offsets.sum(axis=1) / counts, slopes])
