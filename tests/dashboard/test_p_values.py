import zipfile

import pandas as pd
from playwright.sync_api import expect

from markerloom.engine.workspace.history import history


def test_a_stored_p_of_zero_is_shown_as_a_bound(page, server, root, tmp_path):
    with zipfile.ZipFile(root / "tests" / "stored" / "format-1.zip") as archive:
        archive.extractall(tmp_path)
    entry = next(entry for entry in history().values() if entry.run and entry.run.summary.unit == "genes")
    file = entry.run.folder / "ranking.tsv"
    pd.read_csv(file, sep="\t").assign(adjusted_p=0.0).to_csv(file, sep="\t", index=False)
    page.goto(f"{server.base}/panel?run={entry.id}")
    expect(page.get_by_role("gridcell", name="< 1e-300")).to_have_count(len(entry.run.summary.panel))
    expect(page.get_by_text("0.0e+0")).to_have_count(0)
