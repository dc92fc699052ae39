"""Putting the Dash application together."""

from importlib import import_module
from pathlib import Path

import dash
import dash_cytoscape
import diskcache

from markerloom.engine.core.storage import data_folder, remove_old_drafts
from markerloom.pages.shell import exports  # noqa: F401 - declares its callbacks
from markerloom.pages.shell.access import guard
from markerloom.pages.shell.background import SpawningManager
from markerloom.pages.shell.frame import frame, show_problem
from markerloom.pages.shell.page import PAGES
from markerloom.pages.shell.uploads import clear_old_uploads, delete_upload, receive_upload

PAGE_MODULES = (
    "cohort",
    "discover",
    "panel",
    "network",
    "clusters",
    "perturbation",
    "enrichment",
    "compare",
    "patient",
    "external",
    "present",
)


def create_app() -> dash.Dash:
    # SVG export is only in the larger bundle.
    dash_cytoscape.load_extra_layouts()
    app = dash.Dash(
        "markerloom",
        title="Markerloom",
        update_title="",
        use_pages=True,
        pages_folder="",
        assets_folder=str(Path(__file__).parents[2] / "assets"),
        assets_path_ignore=["vendor", "report"],
        suppress_callback_exceptions=True,
        include_pages_meta=False,
        on_error=show_problem,
        background_callback_manager=SpawningManager(diskcache.Cache(data_folder("callbacks"))),
    )
    app.index_string = app.index_string.replace("<html>", '<html lang="en">').replace(
        "{%favicon%}", '<link rel="icon" href="/assets/icon.svg">'
    )
    for module in PAGE_MODULES:
        import_module(f"markerloom.pages.{module}")
    for page in PAGES.values():
        dash.register_page(page.name, path=page.path, title=f"{page.name} · Markerloom", layout=page.layout)
    app.layout = frame()
    guard(app.server, app.csp_hashes)
    app.server.put("/upload")(receive_upload)
    app.server.delete("/upload")(delete_upload)
    clear_old_uploads()
    remove_old_drafts()
    return app
