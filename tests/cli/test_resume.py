"""`nelib run --resume` continues the matching run, or says why it cannot."""

import json
import shutil
from pathlib import Path

import pytest

from nelib.cli import main

COMMAND = ["run", "cartpole-es", "--json", "--set", "population=4", "horizon=5", "generations=1"]
FIRST, SECOND = Path("runs/cartpole-es-seed0"), Path("runs/cartpole-es-seed0-2")


@pytest.fixture(scope="module")
def saved_runs(tmp_path_factory):
    """FIRST has sigma=0.2. SECOND is later, and has sigma=0.3 and learning_rate=0.5."""
    directory = tmp_path_factory.mktemp("saved")
    for path, settings in ((FIRST, ["sigma=0.2"]), (SECOND, ["sigma=0.3", "learning_rate=0.5"])):
        assert main([*COMMAND, *settings, "--out", str(directory / path)]) == 0
    return directory / "runs"


@pytest.fixture(autouse=True)
def _use_copy_of_saved_runs(saved_runs, tmp_path, monkeypatch):
    shutil.copytree(saved_runs, tmp_path / "runs")
    monkeypatch.chdir(tmp_path)


def resume(capsys, *arguments):
    """Return the JSON result and the standard error of a successful resumption up to generation 2."""
    assert main([*COMMAND, "generations=2", *arguments, "--resume"]) == 0
    output = capsys.readouterr()
    return json.loads(output.out), output.err


def get_resume_error(capsys, *arguments):
    paths_before = set(Path().rglob("*"))
    assert main([*COMMAND, *arguments, "--resume"]) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert set(Path().rglob("*")) == paths_before
    return output.err


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["sigma=0.4"], [f"{FIRST},", "sigma was 0.2, now 0.4"]),
        (["sigma=0.4", "learning_rate=0.5"], [f"{SECOND},", "sigma was 0.3, now 0.4"]),
        (["sigma=0.2", "--seed", "1"], [f"{FIRST},", "seed was 0, now 1"]),
        (["sigma=0.4", "--out", str(FIRST)], ["sigma was 0.2, now 0.4"]),
        (["--out", "typo"], ["typo holds no saved run"]),
        (["--out", "runs"], ["runs holds no saved run"]),
    ],
)
def test_resume_without_match_reports_difference(arguments, expected, capsys):
    message = get_resume_error(capsys, *arguments)
    assert [text for text in expected if text in message] == expected


def test_resume_without_saved_run_fails(capsys):
    shutil.rmtree("runs")
    assert "holds no run of cartpole-es" in get_resume_error(capsys)


def test_resume_skips_damaged_later_run(capsys):
    (SECOND / "run.json").write_text('{"format"')
    result, messages = resume(capsys, "sigma=0.2")
    assert (Path(result["folder"]), result["generations"]) == (FIRST, 2)
    assert f"{SECOND / 'run.json'} is damaged" in messages


def test_resume_reports_damaged_checkpoint(capsys):
    (FIRST / "checkpoint.npz").write_bytes(b"truncated")
    assert "checkpoint.npz is damaged" in get_resume_error(capsys, "sigma=0.2")


@pytest.mark.parametrize("location", [[], ["--out", str(FIRST)]], ids=["default", "out"])
@pytest.mark.parametrize("remaining_files", [[], ["run.json"]], ids=["empty", "config"])
def test_resume_restarts_run_without_checkpoint(remaining_files, location, capsys):
    expected, _ = resume(capsys, "sigma=0.2")
    for path in list(FIRST.iterdir()):
        if path.name not in remaining_files:
            path.unlink()
    result, messages = resume(capsys, "sigma=0.2", *location)
    assert (Path(result["folder"]), result["score"], result["steps"]) == (
        FIRST,
        expected["score"],
        expected["steps"],
    )
    assert "starts from generation 0" in messages


def test_resume_prefers_checkpoint_to_later_empty_directory(capsys):
    Path("runs/cartpole-es-seed0-3").mkdir()
    assert Path(resume(capsys, "sigma=0.2")[0]["folder"]) == FIRST
