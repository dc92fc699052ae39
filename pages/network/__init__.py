"""The Network page. Methods that build a network for each patient add two views to the panel's."""

import dash_bootstrap_components as dbc
from dash import html
from dash.development.base_component import Component

from markerloom.pages.network import class_view, panel_view, patient_view
from markerloom.pages.shell.context import Context
from markerloom.pages.shell.page import page

VIEWS = {
    "panel": ("The panel", panel_view.layout),
    "classes": ("Each class", class_view.layout),
    "patient": ("One patient", patient_view.layout),
}


@page("/network", "Network", "diagram-3", "How do these genes connect?")
def layout(context: Context) -> Component:
    if "patient_edges" not in context.run.table_names:
        return panel_view.layout(context)
    current = view if (view := context.query.get("view", "")) in VIEWS else "panel"
    tabs = [
        dbc.NavLink(title, href=context.link("/network", view=name), active=name == current)
        for name, (title, _) in VIEWS.items()
    ]
    return html.Div([html.Div(tabs, className="nav views"), VIEWS[current][1](context)])
