import ast
import json
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.samples import LEASE_PAGES, write_pdf

ROOT = Path(__file__).parents[1]
LAYERS = ["rag", "ingest", "evals", "ui"]


@pytest.mark.parametrize("package", LAYERS[:-1])
def test_imports_run_one_way(package):
    imported = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                imported.add((getattr(node, "module", None) or node.names[0].name).split(".")[0])
    assert package in imported
    assert not imported & set(LAYERS[LAYERS.index(package) + 1 :])


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.full
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installed_outside_the_checkout_it_ingests_and_answers(route, tmp_path):
    target = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        [target] = tmp_path.glob("concord_rag-*.whl")
        assert "ui/manual/settings.md" in zipfile.ZipFile(target).namelist()
    venv.create(tmp_path / "env", with_pip=True)
    python, rag = tmp_path / "env/bin/python", tmp_path / "env/bin/rag"
    run(python, "-m", "pip", "install", "--quiet", "--no-deps", target)
    # The dependencies are borrowed. A folder named in a .pth file has its own .pth files ignored,
    # so the editable checkout does not come along.
    [packages] = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import rag; print(rag.__file__)").startswith(str(packages))
    run(rag, "ingest", write_pdf(tmp_path / "lease.pdf", LEASE_PAGES))
    answer = json.loads(run(rag, "ask", "What is the late fee?", "--json"))
    assert "$75" in answer["text"]
    assert answer["citations"][0]["page"] == 2
