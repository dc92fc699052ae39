"""The import dialog's review, and what becomes of the copies that Browse makes."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from markerloom.components.controls import naming_controls
from markerloom.components.outcome_form import SURVIVAL, usual_outcome
from markerloom.engine.core.storage import data_folder
from markerloom.engine.io.source import Source
from markerloom.engine.workspace.cohorts import import_cohort, stored_cohorts
from markerloom.engine.workspace.review import review_source

GENES = pd.DataFrame({"a": [5.5, 6.5, 7.5], "b": [4.5, 8.5, 9.5]}, pd.Index(["TP53", "MYC", "EGFR"], name="gene"))
BOTH = "gene,other,a,b\nTP53,KRAS,25.5,26.5\nMYC,PTEN,27.5,29.5\nEGFR,ESR1,24.5,28.5\n"


def browse(page, file, role="import-expression"):
    with page.expect_file_chooser() as chooser:
        page.locator(f"[data-upload-to={role}]").click()
    chooser.value.set_files(file)


def wait_for_copies(page, count):
    for _ in range(100):
        if len(copies := list(data_folder("uploads").glob("*/*"))) == count:
            return
        page.wait_for_timeout(100)
    pytest.fail(f"There are {len(copies)} copies.")


def test_each_decision_can_be_changed_and_the_preview_follows(page, tmp_path):
    (tmp_path / "t.csv").write_text(BOTH)
    (tmp_path / "s.csv").write_text("id,partner,donor\na,b,p\nb,a,q\n")
    page.get_by_role("button", name="Import a cohort").click()
    browse(page, tmp_path / "t.csv")
    browse(page, tmp_path / "s.csv", "import-samples")
    preview, import_button = page.locator(".preview"), page.get_by_role("button", name="Import", exact=True)
    expect(page.locator("#import-sample_column")).to_be_visible()
    with page.expect_response(lambda reply: "import.n_clicks" in (reply.request.post_data or "")):
        import_button.click()
    expect(page.get_by_text("Say which scale it is under Scale")).to_be_visible()
    page.get_by_label(re.compile("^Scale")).select_option("ct")
    expect(page.get_by_text("2 samples and 3 features")).to_be_visible()
    for name, value, shown in [
        ("id_column", "other", "KRAS25.526.5"),
        ("sample_column", "partner", "donorqp"),
        ("species", "mouse", "KRAS (Kras)"),
    ]:
        page.locator(f"#import-{name}").select_option(value)
        expect(preview).to_contain_text(shown)
    page.locator("#import-patient").select_option("id")
    import_button.click()
    expect(page.get_by_text("Scale found")).to_be_visible()
    page.get_by_role("button", name="Rename this cohort").click()
    page.get_by_label("New name").fill("<b>Mice</b>")
    page.get_by_role("button", name="Rename", exact=True).click()
    expect(page.locator("#cohort-choice option:checked")).to_have_text("<b>Mice</b>")
    wait_for_copies(page, 0)
    stored = list(stored_cohorts().values())[-1]
    assert (stored.overview.patient, stored.source.read().symbols.tolist()) == ("id", ["Kras", "Pten", "Esr1"])


def test_copies_are_never_stale_and_never_left(page, tmp_path):
    (file := tmp_path / "t.csv").write_text(GENES.to_csv().replace("8.5", "oops"))
    import_button, box = page.get_by_role("button", name="Import", exact=True), page.locator("#import-expression")
    page.get_by_role("button", name="Import a cohort").click()
    browse(page, file)
    expect(page.get_by_text("has 'oops' for MYC")).to_be_visible()
    import_button.click()
    expect(page.get_by_text("choose the files again")).to_be_visible()
    expect(box).to_have_value("")
    wait_for_copies(page, 0)

    browse(page, file)
    expect(box).to_have_value(re.compile("uploads"))
    GENES.to_csv(file)
    import_button.click()
    expect(box).to_have_attribute("placeholder", "t.csv has changed. Browse again.")
    wait_for_copies(page, 0)

    browse(page, file)
    expect(box).to_have_value(re.compile("uploads"))
    box.fill(str(file))
    box.blur()
    wait_for_copies(page, 0)

    browse(page, file)
    expect(box).to_have_value(re.compile("uploads"))
    page.get_by_role("button", name="Close").click()
    wait_for_copies(page, 0)
    assert file.exists()


def test_run_waits_for_a_file_that_is_being_copied(page, visit, tmp_path):
    (tmp_path / "genes.txt").write_text("NOSUCHGENE\n")
    held = []
    page.route("**/upload?name=*", lambda route: held.append(route))
    visit("Discover")
    page.locator("summary", has_text="Force genes").click()
    browse(page, tmp_path / "genes.txt", "form-candidates")
    expect(page.locator("#form-candidates")).to_be_disabled()
    page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_timeout(700)
    assert "run=" not in page.url
    held[0].continue_()
    expect(page.locator("#run-report")).to_contain_text("none of the candidate genes")


def test_every_public_case_is_reviewed_as_on_the_command_line(page, shared_data, pipeline_files):
    page.get_by_role("button", name="Import a cohort").click()
    for folder in [*shared_data.glob("pipelines/*/"), *shared_data.glob("messy/*/")]:
        files = {role: str(file) for role, file in pipeline_files(folder.name, folder.parent.name).items()}
        typed = {f"import-{role}": files.get(role, "") for role in ("expression", "samples", "platform")}
        page.evaluate(
            "typed => Object.entries(typed).forEach(([id, value]) => dash_clientside.set_props(id, {value}))", typed
        )
        found = review_source(Source(**files))
        for text in [found.problem, found.size, *found.repairs]:
            expect(page.locator(".review")).to_contain_text(naming_controls(text))


@pytest.mark.parametrize(
    ("columns", "outcome"),
    [
        (["sex", "batch"], None),
        (["sex", "relapsed"], "relapsed"),
        (["age_group", "smoker", "stage"], None),
        (["smoker", "Diagnosis"], "Diagnosis"),
        (["group", "response"], None),
        (["sex", "dose", "os_months", "os_event"], SURVIVAL),
    ],
)
def test_only_an_obvious_outcome_is_preselected(tmp_path, columns, outcome):
    names = [f"s{number}" for number in range(30)]
    pd.DataFrame([[5.5 + n / 9 for n in range(30)]] * 2, ["TP53", "MYC"], names).to_csv(tmp_path / "t.csv")
    cells = {name: range(1, 31) if name in ("os_months", "dose") else [0, 1] * 15 for name in columns}
    pd.DataFrame(cells, names).to_csv(tmp_path / "s.csv")
    assert usual_outcome(import_cohort(Source(expression=f"{tmp_path}/t.csv", samples=f"{tmp_path}/s.csv"))) == outcome


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Name it with --reference COLUMN=VALUE.", "Name it under Reference group."),
        (
            "Take it as survival, with --time a b --event c.",
            "Take it as survival, with 'a b' under Time and 'c' under Event.",
        ),
        (
            "The run's column 'x --scale' is bad; --patient names another.",
            "The run's column 'x --scale' is bad; Patient column names another.",
        ),
    ],
)
def test_messages_name_controls(message, shown):
    assert naming_controls(message) == shown


def test_every_option_in_the_engines_messages_has_a_control(root):
    files = [file for file in root.glob("engine/**/*.py") if file.parent.name != "cli"]
    lines = [line.strip() for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    named = [line for line in lines if re.search(r"[ (]--[a-z]", line)]
    assert len(named) > 20
    assert not [line for line in named if re.search(r"[ (]--[a-z]", naming_controls(line.rstrip('")')))]
