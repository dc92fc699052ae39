"""Streaming a file from the browser into the data folder."""

import re
import shutil
import time

from flask import Response, request

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import data_folder, new_folder, new_id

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


def clear_old_uploads() -> None:
    """An import keeps its own copy of each file, so uploads are needed only briefly."""
    for folder in data_folder("uploads").iterdir():
        if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
