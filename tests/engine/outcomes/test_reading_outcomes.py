import numpy as np
import pandas as pd
import pytest

from markerloom.engine import InputError, read_cohort
from markerloom.engine.data.design import Design
from markerloom.engine.design.building import build_task
from markerloom.engine.outcomes.registry import read_outcome

TIMES = ["5", "10", "15", "20"]


def read(columns, **design):
    notes = []
    samples = pd.DataFrame(columns, dtype="str").rename(index="S{}".format)
    return read_outcome(samples, Design(**design), notes), " ".join(notes)


@pytest.mark.parametrize(
    ("event", "censored"),
    [
        ("1", "0"),
        ("1.0", "0.0"),
        ("2", "1"),
        ("1:DECEASED", "0:LIVING"),
        ("1:Recurred/Progressed", "0:DiseaseFree"),
        ("Dead", "Alive"),
        ("Yes", "No"),
        ("TRUE", "FALSE"),
    ],
)
def test_events_as_they_are_written(event, censored):
    outcome, notes = read({"OS_MONTHS": TIMES, "status": [event, censored] * 2}, time="OS_MONTHS", event="status")
    assert outcome.event.tolist() == [True, False] * 2
    assert f"Took '{event}' in 'status' as the event" in notes
    assert "Time is in months" in notes


@pytest.mark.parametrize(
    ("name", "values"), [("censored", ["1", "0"]), ("alive", ["yes", "no"]), ("status", ["NED", "DOD"])]
)
def test_an_unclear_event_is_asked_for_and_can_be_named(name, values):
    columns = {"time": TIMES, name: values * 2}
    with pytest.raises(InputError, match="not clear which value"):
        read(columns, time="time", event=name)
    outcome, notes = read(columns, time="time", event=f"{name}={values[1]}")
    assert outcome.event.tolist() == [False, True] * 2
    assert "which its name does not give" in notes


def test_patients_with_no_usable_time_are_listed():
    outcome, notes = read({"days": [*TIMES, "-3", None], "dead": list("101011")}, time="days", event="dead")
    assert outcome.known.tolist() == [True] * 4 + [False] * 2
    assert "a time of zero or less: 'S4'" in notes
    assert "no time or no status: 'S5'" in notes


def test_a_time_that_only_the_dead_have_is_refused():
    with pytest.raises(InputError, match="no time for any patient without the event"):
        read({"days": [*TIMES, None, None, None], "dead": list("1111000")}, time="days", event="dead")


def test_no_horizon_lies_past_the_follow_up():
    with pytest.raises(InputError, match="at most 20"):
        read({"days": TIMES, "dead": list("1010")}, time="days", event="dead", horizon=100)


@pytest.mark.parametrize(
    ("name", "time", "event"),
    [
        ("gdc_follow_up", "days_to_death", "vital_status"),
        ("gdc_follow_up", "days_to_last_follow_up", "vital_status"),
        ("event_coded_1_2", "time", "status"),
    ],
)
def test_follow_up_from_pipelines(shared_data, name, time, event):
    folder = shared_data / "pipelines" / name
    cohort = read_cohort(folder / "expression.tsv", folder / "samples.csv")
    outcome = build_task(cohort, Design(time=time, event=event)).outcome
    assert (len(outcome), outcome.event.sum(), outcome.time[0], outcome.event[0]) == (12, 6, 120, True)


def test_too_few_events_are_refused():
    cohort = read_cohort("demo")
    cohort.samples["days"] = [str(day) for day in range(1, 129)]
    cohort.samples["dead"] = ["1"] * 3 + ["0"] * 125
    with pytest.raises(InputError, match="3 of the 128 patients had the event, too few"):
        build_task(cohort, Design(time="days", event="dead"))


@pytest.mark.parametrize(
    ("values", "kind"),
    [(np.arange(60) % 4, "classes"), (np.arange(60) % 30, "continuous"), (np.arange(12), "continuous")],
)
def test_a_few_numeric_codes_stay_classes(values, kind):
    assert read({"y": values.astype(str)}, label="y")[0].kind == kind
