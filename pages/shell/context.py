"""The current cohort and run, which live in the address."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlencode

from dash.exceptions import PreventUpdate

from markerloom.components.outcome_form import chosen_outcome, design_of, outcome_choices, usual_outcome
from markerloom.engine.core.storage import data_folder
from markerloom.engine.data.stages import holds_stages
from markerloom.engine.design.annotations import suggested_reference
from markerloom.engine.knowledge.paths import DEMO, DEMO_METHOD, DEMO_REFERENCE
from markerloom.engine.methods.base import DEFAULT_SIZE
from markerloom.engine.methods.registry import DEFAULT_METHOD
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.cohorts import StoredCohort, stored_cohorts
from markerloom.engine.workspace.history import Entry, history

URL = "url"
# The pages' callbacks read the context from this store, which is fixed when a page is built.
SHOWN = "shown"


@dataclass(frozen=True)
class Context:
    cohort: StoredCohort
    entry: Entry | None
    comparison: Entry | None
    query: dict[str, str]

    @classmethod
    def of(cls, query: dict[str, str]) -> Context:
        """Return an address's context. With no run or comparison named, the cohort's newest is current."""
        cohorts, entries = stored_cohorts(), history()
        named = entries.get(query.get("run", ""))
        cohort = cohorts.get(query.get("cohort") or (named and named.cohort) or DEMO, cohorts[DEMO])

        def current(key: str, is_comparison: bool) -> Entry | None:
            of_kind = [entry for entry in entries.values() if bool(entry.methods) == is_comparison]
            if key in query:
                return next((entry for entry in of_kind if entry.id == query[key]), None)
            return next((e for e in of_kind if e.cohort == cohort.id and (e.result or e.status.is_active)), None)

        return cls(cohort, current("run", False), current("comparison", True), query)

    @classmethod
    def of_search(cls, search: str | None) -> Context:
        return cls.of(dict(parse_qsl((search or "").removeprefix("?"))))

    @property
    def ids(self) -> dict[str, str]:
        return {"cohort": self.cohort.id} | ({"run": self.entry.id} if self.entry else {})

    @property
    def run(self) -> Run:
        """The current run, for callbacks of pages that are only built once the results exist."""
        if self.entry is None or self.entry.run is None:
            raise PreventUpdate
        return self.entry.run

    def link(self, path: str, **query: str) -> str:
        return f"{path}?{urlencode(self.ids | query)}"

    def starting_request(self) -> Request:
        """The current run's settings, so that it can be changed and rerun."""
        return self._usual_request().model_copy(update=self._downloaded())

    def _downloaded(self) -> dict[str, Any]:
        """A network or library that the user has just downloaded, as named in the address."""
        offered = {
            str(path.relative_to(data_folder("downloads"))): str(path) for path in data_folder("downloads").rglob("*")
        }
        network, library = (offered.get(self.query.get(role, "")) for role in ("network", "gene-sets"))
        return ({"network": network} if network else {}) | ({"gene_sets": [library]} if library else {})

    def _usual_request(self) -> Request:
        cohort, entry, outcome = self.cohort, self.entry, self.query.get("outcome")
        reference = DEMO_REFERENCE if cohort.id == DEMO else suggested_reference(cohort.samples)
        if entry and entry.cohort == cohort.id and outcome in (None, "", chosen_outcome(entry.request)):
            return entry.request.model_copy(update={"reference": entry.request.reference or reference})
        label = outcome if outcome in outcome_choices(cohort.samples) else usual_outcome(cohort)
        return Request(
            source=cohort.source,
            **design_of(cohort.samples, label),
            stages="early-late" if label in cohort.samples and holds_stages(cohort.samples[label]) else None,
            reference=reference,
            patient=cohort.overview.patient,
            batch=cohort.overview.pooled.batch if cohort.overview.pooled else [],
            method=DEMO_METHOD if cohort.id == DEMO else DEFAULT_METHOD,
            size=DEFAULT_SIZE if cohort.id == DEMO else None,
        )
