"""Run each notebook as on Colab: alone, in an empty directory, with its set-up cell installing nelib.

The virtual environment starts with Colab's packages and without nelib. A notebook fails if a cell raises,
or if its set-up cell changes a file that was there before. Only the standard library is imported here.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLAB_PINS = ROOT / ".ci" / "colab.txt"


def read_pins(path: Path) -> dict[str, str]:
    """Map each normalised package name to its version. Lines other than `name==version` are skipped."""
    pins = re.findall(r"^([\w.-]+)==(\S+)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[-_.]+", "-", name).lower(): version for name, version in pins}


def hash_files(directory: Path) -> dict[Path, str]:
    """Return the SHA-256 of every file under `directory`, except bytecode caches."""
    paths = (path for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def find_changed_files(hashes_before: dict[Path, str], directory: Path) -> list[Path]:
    """Return the files of `hashes_before` that were modified or deleted. New files are not changes."""
    hashes_after = hash_files(directory)
    return sorted(path for path, digest in hashes_before.items() if hashes_after.get(path) != digest)


def set_source(notebook_json: str, source: str) -> str:
    """Return the notebook with `SOURCE` in its set-up cell set to `source`, as a user would edit it."""
    notebook = json.loads(notebook_json)
    (cell,) = (cell for cell in notebook["cells"] if "setup" in cell["metadata"].get("tags", []))
    code = "".join(cell["source"])
    cell["source"] = re.sub(r"^SOURCE = .*$", lambda _: f"SOURCE = {source!r}", code, flags=re.MULTILINE)
    return json.dumps(notebook)


class ColabEnvironment:
    """A virtual environment in `directory` with the packages of .ci/colab.txt, at the versions in `pins`."""

    def __init__(self, directory: Path, pins: dict[str, str]) -> None:
        self.prefix, constraints = directory / "venv", directory / "constraints.txt"
        constraints.write_text("".join(f"{name}=={version}\n" for name, version in pins.items()))
        self.variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
            # Every pin binds the set-up cell too, so a conflict with any Colab package fails here as there.
            "PIP_CONSTRAINT": constraints.as_uri(),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "JUPYTER_DATA_DIR": str(directory / "jupyter"),  # hides the user's own kernel specifications
        }
        venv.create(self.prefix, with_pip=True)
        self.run_pip("install", *(read_pins(COLAB_PINS).keys() & pins.keys()))
        self.initial_packages, self.initial_hashes = self.list_packages(), hash_files(self.prefix)

    def run_pip(self, *arguments: str | Path) -> str:
        command = [self.prefix / "bin" / "python", "-m", "pip", *arguments]
        return subprocess.check_output(command, env=self.variables, text=True)

    def list_packages(self) -> set[str]:
        return {package["name"] for package in json.loads(self.run_pip("list", "--format=json"))}

    def run_notebook(self, path: Path, wheel: Path) -> str | None:
        """Execute the notebook at `path`, then uninstall what it installed. Return the failure, if any."""
        with tempfile.TemporaryDirectory() as working_directory:
            copy = Path(working_directory, path.name)
            copy.write_text(set_source(path.read_text(encoding="utf-8"), str(wheel)), encoding="utf-8")
            command = [self.prefix / "bin" / "jupyter-execute", copy.name]
            process = subprocess.run(command, cwd=working_directory, env=self.variables, check=False)
        if changed_files := find_changed_files(self.initial_hashes, self.prefix):
            # The environment no longer matches Colab's, so the remaining notebooks cannot be tested in it.
            sys.exit(f"{path.name} changed {len(changed_files)} installed files, such as {changed_files[0]}")
        if added_packages := self.list_packages() - self.initial_packages:
            self.run_pip("uninstall", "--yes", *added_packages)
        if process.returncode:
            return "a cell failed"
        return None if "nelib" in added_packages else "the set-up cell did not install nelib"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="default: every chapter")
    parser.add_argument("--pins", type=Path, default=COLAB_PINS, help="output of `pip freeze` on Colab")
    arguments = parser.parse_args()
    failure_count = 0
    with tempfile.TemporaryDirectory() as directory:
        environment = ColabEnvironment(Path(directory), read_pins(arguments.pins))
        environment.run_pip("wheel", "--no-deps", "--wheel-dir", directory, ROOT)
        (wheel,) = Path(directory).glob("*.whl")
        for path in arguments.notebooks or sorted(ROOT.glob("chapters/[0-9]*.ipynb")):
            failure = environment.run_notebook(path, wheel)
            failure_count += failure is not None
            success = f"passed, with {len(environment.initial_hashes):,} installed files unchanged"
            print(f"{path.name}: {failure or success}", flush=True)
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main())
