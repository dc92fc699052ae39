import doctest
import shutil
import subprocess
import sys
import zipfile

import pytest

from markerloom import engine

LAYERS = ["engine", "components", "pages"]


def sources(root):
    return [root / "app.py", *(file for layer in LAYERS for file in (root / layer).rglob("*.py"))]


def test_the_wheel_holds_everything_under_one_name(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, copy]
    subprocess.run(command, check=True, capture_output=True)
    names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    data = [file for folder in ("assets", "engine/knowledge/bundle") for file in (root / folder).rglob("*.*")]
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"markerloom"}
    assert {f"markerloom/{file.relative_to(root).as_posix()}" for file in sources(root) + data} <= names


@pytest.mark.parametrize("name", ["PanelClassifier", "read_cohort"])
def test_the_examples_in_public_docstrings_run(name):
    results = doctest.testmod(sys.modules[getattr(engine, name).__module__])
    assert results.attempted > 0 == results.failed


def test_methods_that_train_no_graph_network_do_not_load_torch_geometric():
    modules = ", ".join(f"markerloom.engine.methods.{name}" for name in ("auto", "classical", "slle_sc2", "sfr_gsn"))
    script = f"import sys, markerloom.engine.runs.pipeline, {modules}; print('torch_geometric' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True).strip() == "False"


def test_the_web_process_loads_neither_torch_nor_scikit_learn():
    script = (
        "import sys, markerloom.app; from markerloom.pages.shell.application import create_app; create_app();"
        "from markerloom.pages.shell.page import PAGES; [page.layout() for page in PAGES.values()];"
        "print({'torch', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True).strip() == "set()"
