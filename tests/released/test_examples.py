"""The interface that release 0.1.0 documented still works.

examples/ holds the Python blocks of its manual verbatim, as text so that no formatter or rename edits them.
"""

import json
import pkgutil
from pathlib import Path

import pytest

import nelib
from nelib.cli import main

EXAMPLES = sorted(Path(__file__).parent.glob("examples/*.txt"))
RUN_FIELDS = "experiment seed score steps seconds generations failures findings size settings folder"
CLAIM_FIELDS = "id section claim verdict seeds effect interval threshold test differs budget_share command"


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_command(command, capsys):
    assert main(command.split()) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize(
    "path",
    [
        *(
            f"viz:{name}"
            for name in ("show", "live", "animate", "explore", "figure", "verdicts", "Picture.of")
        ),
        *(
            "viz:learning_curves",
            "viz:score_strips",
            "viz.scenes:SCENES",
            "viz.widgets:Buttons",
            "viz.quiz:Quiz",
        ),
        *(f"exercises:{name}" for name in ("check", "hint", "solution", "yours")),
        "tasks.gym:GymTask",
    ],
)
def test_released_name_resolves(path):
    assert pkgutil.resolve_name(f"nelib.{path}")


def test_every_released_example_is_present():
    assert len(EXAMPLES) == 12


@pytest.mark.slow
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_released_example_runs(path):
    exec(path.read_text(encoding="utf-8"), {"__name__": "example"})


@pytest.mark.parametrize(("command", "expected"), [("list", "pendulum-es"), ("study", "biped-long")])
def test_listing_command_prints_released_name(command, expected, capsys):
    assert expected in [line.split()[0] for line in run_command(command, capsys).splitlines()]


def test_lab_copies_notebooks(capsys):
    run_command("lab course --copy-only", capsys)
    assert Path("course/00_start_here.ipynb").is_file()


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "run pendulum-es --seed 3 --set population=128 --set hidden=64,64 --set generations=2",
        "run gym --env Acrobot-v1 --method ppo --set steps=5000",
    ],
)
def test_run_prints_released_fields_and_resumes(command, capsys):
    result = json.loads(run_command(f"{command} --json", capsys))
    assert result.keys() >= set(RUN_FIELDS.split())
    assert nelib.load_run(result["folder"]).score == result["score"]
    assert json.loads(run_command(f"{command} --json --resume", capsys)) == result


@pytest.mark.slow
def test_claims_prints_released_fields(capsys):
    rows = json.loads(run_command("claims --json", capsys))
    assert len(rows) >= 40
    assert all(row.keys() >= set(CLAIM_FIELDS.split()) for row in rows)
