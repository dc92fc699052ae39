"""The current cohort and run, which live in the address."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from dash.exceptions import PreventUpdate

from markerloom.engine.knowledge.paths import DEMO
from markerloom.engine.runs.cohorts import StoredCohort, stored_cohorts
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.history import Entry, history

URL = "url"
# The pages' callbacks read the context from this store, which is fixed when a page is built.
SHOWN = "shown"


@dataclass(frozen=True)
class Context:
    cohort: StoredCohort
    entry: Entry | None
    query: dict[str, str]

    @classmethod
    def of(cls, query: dict[str, str]) -> "Context":
        """With no run named, the cohort's newest run is current."""
        cohorts, entries = stored_cohorts(), history()
        entry = entries.get(query.get("run", ""))
        cohort = cohorts.get(query.get("cohort") or (entry and entry.cohort) or DEMO, cohorts[DEMO])
        if "run" not in query:
            entry = next((e for e in entries.values() if e.cohort == cohort.id and (e.run or e.status.is_active)), None)
        return cls(cohort, entry, query)

    @classmethod
    def of_search(cls, search: str | None) -> "Context":
        return cls.of(dict(parse_qsl((search or "").removeprefix("?"))))

    @property
    def ids(self) -> dict[str, str]:
        return {"cohort": self.cohort.id} | ({"run": self.entry.id} if self.entry else {})

    @property
    def run(self) -> Run:
        """For callbacks of pages that are only built once the results exist."""
        if self.entry is None or self.entry.run is None:
            raise PreventUpdate
        return self.entry.run

    def link(self, path: str, **query: str) -> str:
        return f"{path}?{urlencode(self.ids | query)}"
