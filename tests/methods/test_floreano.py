"""Floreano and Mondada's rules and robot."""

import subprocess
import sys

import numpy as np
import pytest

from nelib.experiments.plans import plan
from nelib.methods.floreano import floreano_rule


def test_floreano_rule_matches_worked_values_and_keeps_weights_bounded():
    changes = [floreano_rule((rule, 1.0), 0.5, 1.0, 0.0) for rule in range(4)]
    assert changes == pytest.approx([0, 0, -0.5, -0.482], abs=1e-3)
    w, pre, post = np.random.default_rng(0).random((3, 1000))
    for rule in range(4):
        assert (np.abs(w + floreano_rule((rule, 1.0), w, pre, post) - 0.5) <= 0.5 + 1e-6).all()


@pytest.mark.slow
def test_saved_champion_acts_identically_in_new_process(tmp_path):
    run = plan("maze-hebbian", "quick", {"population": 10, "generations": 1}).run(0, tmp_path)
    code = "import sys, nelib; print(*nelib.load_run(sys.argv[1]).policy(0)([0.5] * 8))"
    process = subprocess.run(
        [sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True
    )
    assert list(map(float, process.stdout.split())) == pytest.approx(run.policy(0)([0.5] * 8), abs=1e-6)
