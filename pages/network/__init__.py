"""The Network page. Methods that build a network for each patient add two views."""

import dash_bootstrap_components as dbc
from dash import html
from dash.development.base_component import Component

from markerloom.pages.network import class_view, panel_view, patient_view, whole_view
from markerloom.pages.shell.context import Context
from markerloom.pages.shell.page import page

# Each view's title, its layout, and a table that only the runs that have the view hold.
VIEWS = {
    "panel": ("The panel", panel_view.layout, "edges"),
    "whole": ("All top genes", whole_view.layout, "whole_edges"),
    "classes": ("Each class", class_view.layout, "class_networks"),
    "patient": ("One patient", patient_view.layout, "patient_edges"),
}


@page("/network", "Network", "diagram-3", "How do these genes connect?")
def layout(context: Context) -> Component:
    titles = {name: title for name, (title, _, table) in VIEWS.items() if table in context.run.table_names}
    current = view if (view := context.query.get("view", "")) in titles else "panel"
    tabs = [
        dbc.NavLink(title, href=context.link("/network", view=name), active=name == current)
        for name, title in titles.items()
    ]
    return html.Div([html.Div(tabs, className="nav views"), VIEWS[current][1](context)])
