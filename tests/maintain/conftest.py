import nbformat
import pytest
from nbformat import v4


@pytest.fixture
def checkout(tmp_path):
    """A minimal checkout for `make links`: pyproject.toml, a README and two notebooks."""
    (tmp_path / "pyproject.toml").write_text('[tool.nelib]\nrepository = ""\n')
    (tmp_path / "README.md").write_text("# Title\n<!-- badges -->stale<!-- /badges -->\nText\n")
    (tmp_path / "chapters").mkdir()
    for name in ("00_first", "01_second"):
        device = v4.new_output("stream", text="cpu\n")
        cells = [
            v4.new_markdown_cell("# η\n<!-- badges -->\n<!-- /badges -->\nText"),
            v4.new_code_cell("stale", metadata={"tags": ["setup"]}, outputs=[device], execution_count=1),
            v4.new_code_cell("1 + 1"),
        ]
        nbformat.write(v4.new_notebook(cells=cells), tmp_path / "chapters" / f"{name}.ipynb")
    return tmp_path
