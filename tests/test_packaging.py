import re
import shutil
import subprocess
import sys
import zipfile

LAYERS = ["engine", "components", "pages", "app"]


def sources(root):
    return [root / "app.py", *(file for layer in LAYERS[:-1] for file in (root / layer).rglob("*.py"))]


def test_the_wheel_holds_everything_under_one_name(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, copy]
    subprocess.run(command, check=True, capture_output=True)
    names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    data = [file for folder in ("assets", "engine/knowledge/bundle") for file in (root / folder).rglob("*.*")]
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"markerloom"}
    assert {f"markerloom/{file.relative_to(root).as_posix()}" for file in sources(root) + data} <= names


def test_imports_go_one_way(root):
    for file in sources(root):
        layer, text = file.relative_to(root).parts[0].removesuffix(".py"), file.read_text(encoding="utf-8")
        imported = set(re.findall(r"(?:from|import) markerloom\.(\w+)", text))
        assert imported <= set(LAYERS[: LAYERS.index(layer) + 1]), file
        assert layer != "engine" or not re.search(r"(from|import) (dash|plotly|flask)", text), file


def test_the_web_process_loads_neither_torch_nor_scikit_learn():
    script = (
        "import sys, markerloom.app; from markerloom.pages.shell.application import create_app; create_app();"
        "from markerloom.pages.shell.page import PAGES; [page.layout() for page in PAGES.values()];"
        "print({'torch', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True).strip() == "set()"
