"""The engine's messages, with the dashboard's controls in place of the command line's options."""

import re

from markerloom.engine.data.decisions import TITLES, option_of

_CONTROLS = {option_of(name): title for name, title in TITLES.items()} | {
    "--samples": "Sample table",
    "--platform": "Probe map",
    "--label": "Outcome",
    "--time": "Time",
    "--event": "Event",
    "--drop": "Classes and patients",
    "--merge": "Classes and patients",
    "--reference": "Reference group",
    "--network": "Your own network and gene sets",
    "--prespecified": "Force genes in or out",
    "--same-tissue": "Score new samples, A new laboratory",
}
# These would not read well with one word exchanged.
_PHRASES = {
    r"with --time (.+) --event (.+)\.$": r"with '\1' under Time and '\2' under Event.",
    r"Name it, as in --event .*": "Choose it under Event.",
    r"with --patient sample": "with --patient",
    r"\(--prespecified\)": "with --prespecified",
    r"suggests --reference": "suggests the reference group",
    r"fewer --workers": "other programs closed",
}
# What stands in quotes is the user's own text.
_OPTION = re.compile(r"(?<!\w)'[^']*'|(with |(?<= ))(--[a-z-]+)(?: [A-Z]{4,}(?:=[A-Z]+)?\b)?")


def naming_controls[Content](content: Content) -> Content | str:
    """Return a message that names controls. Anything but text is returned as it is."""
    if not isinstance(content, str) or "--" not in content:
        return content

    def control(match: re.Match[str]) -> str:
        return f"{'under ' * bool(match[1])}{_CONTROLS[match[2]]}" if match[2] in _CONTROLS else match[0]

    text: str = content
    for phrase, replacement in _PHRASES.items():
        text = re.sub(phrase, replacement, text)
    return _OPTION.sub(control, text)
