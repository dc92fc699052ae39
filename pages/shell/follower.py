"""Following the workers from a background callback.

The follower lives in the frame, so it outlasts navigation. It only reads status files: ending it loses nothing.
"""

import time
from collections.abc import Callable
from typing import Any

from dash import Input, Output, State, callback, dcc, no_update, set_props
from dash.development.base_component import Component

from markerloom.engine.workspace.jobs import job_statuses
from markerloom.pages.shell.context import URL

# Changes with every step of a run.
PROGRESS = "job-progress"
# Changes only when a run starts, ends or gets its results.
MILESTONES = "job-milestones"
# Changes when a run is resumed, which need not change the address.
RESUMED = "job-resumed"
_ARMED, _ENDED, _TIMER = "follower-armed", "follower-ended", "follower-timer"
_REARM_SECONDS = 20

type Snapshot = dict[str, dict[str, Any]]


def follower_parts() -> list[Component]:
    stores = [dcc.Store(id=name) for name in (PROGRESS, MILESTONES, RESUMED, _ARMED, _ENDED)]
    return [*stores, dcc.Interval(id=_TIMER, interval=1000 * _REARM_SECONDS)]


def snapshot() -> Snapshot:
    return {
        job.id: {"active": status.is_active, "results": job.run_folder.exists()} | status.model_dump()
        for job, status in job_statuses().items()
    }


def _is_busy(jobs: Snapshot) -> bool:
    return any(job["active"] for job in jobs.values())


@callback(Output(_ARMED, "data"), Input(URL, "search"), Input(_TIMER, "n_intervals"), Input(RESUMED, "data"))
def arm(_search: str, _ticks: int, _resumed: float | None) -> Any:
    """The timer replaces a follower that a server restart ended, and finds runs started in other tabs."""
    return time.time() if _is_busy(snapshot()) else no_update


# It has no output, since Dash would hold back every callback that depends on one until the follower returned.
@callback(
    Input(_ARMED, "data"), background=True, progress=[Output(PROGRESS, "data")], interval=400, prevent_initial_call=True
)
def follow(report: Callable[[list[Snapshot]], None], _armed: float) -> None:
    # The deadline ends followers whose page was closed or reloaded.
    deadline, latest = time.monotonic() + _REARM_SECONDS + 10, None
    while time.monotonic() < deadline and _is_busy(jobs := snapshot()):
        if jobs != latest:
            report([latest := jobs])
        time.sleep(0.25)
    set_props(_ENDED, {"data": time.time()})


@callback(
    Output(MILESTONES, "data"),
    Input(PROGRESS, "data"),
    Input(_ENDED, "data"),
    Input(_TIMER, "n_intervals"),
    State(MILESTONES, "data"),
)
def note_milestones(_progress: Snapshot, _ended: float, _ticks: int, known: dict[str, Any] | None) -> Any:
    milestones = {name: [job["state"], job["results"]] for name, job in snapshot().items()}
    return no_update if milestones == known else milestones
