"""The copies that Browse makes: streaming one into the data folder, and deleting it once it has served."""

import re
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from dash import Input, State, callback, set_props
from dash.development.base_component import Component
from flask import Response, request

from markerloom.components.cards import notice
from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import data_folder, new_folder, new_id, remove_folder

# The value of a control whose copy was deleted, unlike the "" of one that the user emptied.
WITHDRAWN = None
_KEPT_SECONDS = 7 * 24 * 3600
# File systems allow 255 bytes, and a character may take four.
_LONGEST_NAME = 63


def receive_upload() -> Response:
    """Answer with the stored file's path."""
    name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", request.args.get("name", ""))[-_LONGEST_NAME:].strip(". ") or "upload"
    folder = data_folder("uploads") / new_id()
    try:
        with new_folder(folder) as draft, (draft / name).open("wb") as file:
            shutil.copyfileobj(request.stream, file, 1 << 20)
    except InputError as error:
        return Response(str(error), 507, mimetype="text/plain")
    return Response(str(folder / name), mimetype="text/plain")


def delete_upload() -> Response:
    discard([request.args.get("path")])
    return Response(status=204)


def is_copy(path: str | None) -> bool:
    return Path(path or "").resolve().parent.parent == data_folder("uploads").resolve()


def discard(paths: Iterable[str | None]) -> None:
    """Delete those of these files that are copies. The user's own files are never touched."""
    for path in filter(is_copy, paths):
        remove_folder(Path(str(path)).resolve().parent)


def _withdraw(controls: Mapping[str, str | None]) -> bool:
    """Delete the copies that these controls name, and empty those controls. Tell whether there were any."""
    copies = {control: path for control, path in controls.items() if is_copy(path)}
    discard(copies.values())
    for control in copies:
        set_props(control, {"value": WITHDRAWN})
    return bool(copies)


def refused(error: InputError, controls: Mapping[str, str | None]) -> Component:
    """Return the notice on faulty files, whose copies are deleted so that the mended files must be read."""
    again = " The copies that Browse made have been deleted, so choose the files again." * _withdraw(controls)
    return notice(f"{error}{again}", "bad")


def discard_on_closing(dialog: str, controls: Iterable[str]) -> None:
    """Declare the callback that deletes a dialog's copies when it closes."""
    names = list(controls)

    @callback(Input(dialog, "is_open"), [State(name, "value") for name in names], prevent_initial_call=True)
    def close(is_open: bool, *paths: Any) -> None:
        if not is_open:
            _withdraw(dict(zip(names, paths, strict=True)))


def clear_old_uploads() -> None:
    """Delete the copies that are left after a week, such as a run's network or those of a browser that crashed."""
    for folder in data_folder("uploads").iterdir():
        if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
