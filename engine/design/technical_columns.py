"""Telling by its name that a column describes how samples were measured, and not the patients."""

import re

_BATCH = re.compile(
    r"batch|flow ?cell|sentrix|beadchip|\b(?:plate|plex|tmt|chip|slide|array|cartridge|kit|lot|reagent|platform|"
    r"instrument|machine|scanner|sequencer|operator|technician|protocol|chemistry|library (?:prep|type|layout)\w*|"
    r"prep|pool|run|lane|scan|scandate|date|study|dataset|data set|series|gse|project|cohort|cent(?:er|re)|site|"
    r"tss|hospital|institut(?:e|ion)|clinic|lab|laboratory|biobank|facility|source|preservation|fixation|ffpe|"
    r"(?:extraction|isolation|hybridi[sz]ation|processing|sequencing) \w+)s? ?\d*\b"
)
_MEASURE = re.compile(
    r"\b(?:rin|rqn|dv ?200|rna (?:integrity|quality)|(?:lib|library) ?size|(?:sequencing|seq|read) depth|"
    r"(?:total|mapped|aligned|n|num) reads|n ?counts?|total counts?|mapping rate)\b|^(?:depth|reads)$"
)
# GEO's source name describes the tissue, and these dates, sites and groups are facts about the patient.
_CLINICAL = re.compile(
    r"source name|\b(?:birth|death|diagnos\w*|relapse\w*|recurr\w*|progress\w*|follow ?up|last|remission|cr|surgery|"
    r"treatment|therapy|tumou?r|primary|anatomic\w*|metasta\w*|biopsy|resection|disease|body|group|arm|"
    r"patient|subject|participant|germinal)\b"
)


def is_technical(column: str) -> bool:
    words = _words(column)
    return is_measure(column) or "batch" in words or bool(_BATCH.search(words) and not _CLINICAL.search(words))


def is_measure(column: str) -> bool:
    """A quantity, such as RNA integrity, whose near values are alike."""
    return bool(_MEASURE.search(_words(column)))


def _words(column: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", column).strip().casefold()
