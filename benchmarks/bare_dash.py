"""A Dash app with Markerloom's libraries and style, and no callbacks. `/NAME` shows the layout in FOLDER/NAME.json.

Usage: python benchmarks/bare_dash.py FOLDER
"""

import sys
from pathlib import Path

import dash
import dash_ag_grid  # noqa: F401
import dash_bootstrap_components  # noqa: F401
import dash_cytoscape
import flask
import pandas  # noqa: F401
from waitress import create_server

dash_cytoscape.load_extra_layouts()
app = dash.Dash(assets_folder=str(Path(__file__).parents[1] / "assets"), assets_path_ignore=["vendor", "report"])
app.layout = dash.html.Div()


@app.server.before_request
def stored_layout():
    if flask.request.path == "/_dash-layout":
        return flask.send_from_directory(sys.argv[1], f"{flask.request.referrer.rpartition('/')[2]}.json")
    return None


server = create_server(app.server, host="127.0.0.1", port=0, threads=8)
print(f"http://127.0.0.1:{server.effective_port}/cohort", flush=True)
server.run()
