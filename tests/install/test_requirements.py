"""What pyproject.toml declares, and which platform ./run solves for."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
MANIFEST = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
EXTRAS = MANIFEST["project"]["optional-dependencies"]
REQUIRED = [*MANIFEST["project"]["dependencies"], *EXTRAS["dask"], *EXTRAS["server"]]
LOWEST = dict(re.match(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", line).groups() for line in REQUIRED)
# Between them, these use every dependency.
ON_THE_LOWEST = (
    "tests/posterior/test_storage.py",
    "tests/posterior/test_saved_versions.py",
    "tests/posterior/test_loo.py",
    "tests/trials/test_files.py",
    "tests/design/test_designer.py",
    "tests/comparison/test_cancelling.py",
    "tests/dual_process/test_classifier.py",
    "tests/cli/test_commands.py",
    "tests/plots/test_embedding.py",
    "tests/server/test_study_file.py",
    "tests/server/test_served.py",
)
PIXI = """#!/bin/sh
if [ "$1" = info ]; then printf '{\\n  "platform": "%s",\\n  "version": "0"\\n}\\n' "$PLATFORM"
else shift 4; echo "export MANIFEST='$1'"; fi
"""


def test_every_imported_package_is_declared():
    imported = set()
    for path in (CHECKOUT / "bayessim").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    owners = packages_distributions()
    others = imported - sys.stdlib_module_names - {"bayessim"}
    assert {owners[name][0].lower().replace("_", "-") for name in others} <= LOWEST.keys()


@pytest.mark.slow
def test_the_lowest_declared_versions_work(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python = tmp_path / "venv" / "bin" / "python"
    pins = [f"{name}=={version}" for name, version in LOWEST.items()]
    pip = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
    subprocess.run(
        [*pip, *pins, "pytest", "pytest-xdist", "hypothesis", f"{CHECKOUT}[server]"], check=True
    )
    tests = [python, "-m", "pytest", "-q", "-n", "0", "-p", "no:cacheprovider", *ON_THE_LOWEST]
    subprocess.run([*tests, f"--basetemp={tmp_path / 'tests'}"], cwd=CHECKOUT, check=True)
    shutil.rmtree(tmp_path)  # a gigabyte


@pytest.mark.parametrize("platform", ["linux-64", "linux-aarch64", "osx-64", "osx-arm64"])
def test_run_solves_for_the_machine_that_it_is_on(tmp_path, platform):
    root = tmp_path / "my checkout"
    root.mkdir()
    for name in ("run", "pyproject.toml"):
        shutil.copy(CHECKOUT / name, root)
    (tmp_path / "pixi").write_text(PIXI)
    (tmp_path / "pixi").chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.defpath}", "PLATFORM": platform}
    said = subprocess.check_output([root / "run", "printenv", "MANIFEST"], env=variables, text=True)
    used = Path(said.strip())
    found = tomllib.loads(used.read_text())
    pixi = found["tool"]["pixi"]
    assert pixi["workspace"]["platforms"] == [platform]
    assert (used.parent / pixi["pypi-dependencies"]["bayessim"]["path"]).samefile(root)
    assert found["project"] == MANIFEST["project"]
    assert "detached" in (used.parent / ".pixi" / "config.toml").read_text()
