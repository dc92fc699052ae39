"""Public samples of another kind than a panel's. `benchmarks/strangers.py` has every method and more pairings."""

import pytest
import strangers

STUDIES = {name: rest for name, *rest in strangers.STUDIES}


@pytest.mark.parametrize(
    ("study", "least"),
    [
        ("lung", {"prostate_singh": 0.95}),
        ("adeno, others dropped", {"other cancers": 0.9}),
        ("adeno, others absent", {"other cancers": 0.5, "other cancers, one at a time": 0.5}),
        ("leukaemia", {"dlbcl_shipp": 0.95}),
        ("luad subtype", {"normals": 0.9}),
        ("brca subtype", {"normals": 0.9}),
    ],
)
def test_strangers_get_no_call_and_few_of_the_own_kind_are_refused(shared_data, study, least):
    source, absent, options, others = STUDIES[study]
    refused = dict(strangers.measure("f-test", source, absent, options, [name for name in others if name in least]))
    assert refused["its own kind, as unsuitable"] <= 0.07
    assert all(refused[name] >= share for name, share in least.items()), refused
