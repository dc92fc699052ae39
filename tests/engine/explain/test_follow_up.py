import numpy as np
import pandas as pd
import pytest
from scipy import stats

from markerloom.engine.explain.survival import follow_up, survival_table


def read(time, event, codes):
    return follow_up(pd.DataFrame({time: ["10", "20", "30", "40"], event: [*codes, *codes]}, dtype="str"))


def test_patients_with_no_call_are_no_group():
    rng = np.random.default_rng(0)
    calls = np.repeat(["a", "b", "no call"], 30)
    days = rng.integers(1, 40, 90) + 100 * (calls == "no call")
    patients = follow_up(pd.DataFrame({"os_days": days, "os_event": rng.integers(2, size=90)}).astype("str"))
    table = survival_table(patients.assign(call=calls))
    groups = [patients[calls == call] for call in "ab"]
    expected = stats.logrank(*(stats.CensoredData.right_censored(part["time"], ~part["event"]) for part in groups))
    assert set(table["call"]) == {"a", "b"}
    assert table["log_rank_p"].iloc[0] == pytest.approx(expected.pvalue)
    assert survival_table(patients.assign(call=np.where(calls == "b", "a", calls))) is None


@pytest.mark.parametrize(
    ("time", "event", "codes"),
    [
        ("days", "status", ["1", "0"]),
        ("time", "status", ["yes", "no"]),
        ("years", "vital_status", ["dead", "alive"]),
        ("follow_up_days", "status", ["1", "0"]),
        ("survival_months", "vital_status", ["1", "0"]),
        ("OS.time", "OS", ["yes", "no"]),
        ("OS.time", "OS", ["2", "1"]),
        ("OS.time", "OS", [None, None]),
    ],
)
def test_unclear_columns_are_not_follow_up(time, event, codes):
    assert read(time, event, codes) is None


@pytest.mark.parametrize(
    ("time", "event", "codes"),
    [
        ("OS.time", "OS", ["1", "0"]),
        ("os_days", "os_event", ["TRUE", "FALSE"]),
        ("OS_MONTHS", "OS_STATUS", ["1:DECEASED", "0:LIVING"]),
        ("OS_MONTHS", "OS_STATUS", ["0:DECEASED", "1:LIVING"]),
        ("DSS_MONTHS", "DSS_STATUS", ["1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"]),
        ("survival time", "status", ["Dead", "Alive"]),
        ("follow-up years", "death", ["yes", "no"]),
        ("time", "event", ["1.0", "0.0"]),
    ],
)
def test_clear_columns_are_follow_up(time, event, codes):
    table = read(time, event, codes)
    assert table["time"].tolist() == [10, 20, 30, 40]
    assert table["event"].tolist() == [True, False, True, False]
