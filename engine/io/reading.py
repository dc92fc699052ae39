"""One reading of a cohort's files: what the user chose, and what has been decided so far."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from markerloom.engine.core.errors import Question, quoted
from markerloom.engine.data.decisions import Choices, Decision, option_of
from markerloom.engine.data.scale import Scale


@dataclass
class Reading:
    """`transcripts` is a table of each transcript's gene that lay in the folder.

    `has_used_samples` is true once a format has taken the sample table for its own, as the GDC's sheet is.
    `trained_on` is the scale of the panel that will score these samples.
    `preview` holds the first values as far as they have been read, before any logarithm.
    """

    choices: Choices = field(default_factory=Choices)
    samples: Path | None = None
    platform: Path | None = None
    transcripts: Path | None = None
    trained_on: Scale | None = None
    has_used_samples: bool = False
    decisions: dict[str, Decision] = field(default_factory=dict)
    preview: pd.DataFrame | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)

    def choose(self, name: str, options: Iterable[str], found: str | None = None, doubt: str = "") -> str:
        """Return the user's choice, else what was `found`, else the only option. Failing those, ask with `doubt`."""
        listed, chosen = list(dict.fromkeys(options)), getattr(self.choices, name)
        self.decisions[name] = Decision(value=None, options=listed)
        if chosen is not None:
            alike = [option for option in listed if option.casefold() == chosen.casefold()]
            if not alike:
                raise Question(f"'{chosen}' is no choice here. Choose with {option_of(name)}: {quoted(listed, 20)}.")
            found = chosen if chosen in alike else alike[0]
        elif found is None and len(listed) != 1:
            raise Question(f"{doubt} Say which with {option_of(name)}: {quoted(listed, 20)}.")
        value = listed[0] if found is None else found
        self.decisions[name] = Decision(value=value, options=listed)
        return value

    def refuse_unused_choices(self, file: str) -> None:
        """Refuse a choice that nothing asked for, as the user would believe that it had been followed."""
        for name in self.choices.model_dump(exclude_none=True).keys() - self.decisions.keys():
            raise Question(f"{file} leaves nothing to choose with {option_of(name)}. Leave that out.")

    def scratch(self) -> Path:
        """Return a private folder, which is deleted once the reading ends."""
        return Path(self.cleanup.enter_context(TemporaryDirectory(prefix="markerloom-")))
