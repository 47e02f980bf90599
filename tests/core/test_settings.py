"""Validation and serialization of settings classes, and the process-wide configuration."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from nelib.core import hardware
from nelib.core.actions import Box
from nelib.core.errors import NelibError
from nelib.core.files import PACKAGE_DIRECTORY
from nelib.nets import MLP, RNN, Policy
from nelib.search import GA, OpenES
from nelib.storage.serialization import deserialize_settings, serialize_settings


@pytest.mark.parametrize(
    ("create_settings", "message"),
    [
        (lambda: OpenES(population=7), "population must be an even number"),
        (lambda: OpenES(sigma=0), "sigma must be a number above 0"),
        (lambda: OpenES(sigma=float("nan")), "sigma must be a number above 0"),
        (lambda: GA(population=4, elites=4), "fewer than the population"),
        (lambda: MLP(3, (8, 0), 1), "hidden must be"),
        (lambda: MLP(3, (8,), 1, "sigmoid"), "one of tanh, relu"),
        (lambda: Box((1.0,), (0.0,)), "high at or above"),
    ],
)
def test_settings_reject_invalid_value_and_name_the_field(create_settings, message):
    with pytest.raises(NelibError, match=message):
        create_settings()


def test_settings_convert_values_to_the_annotated_type():
    assert MLP(np.int64(3), [8], 1) == MLP(3, 8, 1) == MLP(3, (8,), 1)
    assert type(OpenES(sigma=1).sigma) is float


def test_serialization_round_trips_through_strict_json():
    agent = Policy(RNN(3, (4, 5), 4, "relu"), Box((-np.inf, 0), (np.inf, 2)), stochastic=True)
    assert deserialize_settings(json.loads(json.dumps(serialize_settings(agent), allow_nan=False))) == agent


def test_deserialize_settings_rejects_user_class_with_builtin_name():
    class Policy:
        pass

    with pytest.raises(NelibError, match="not part of nelib"):
        deserialize_settings(serialize_settings(Policy()))


@pytest.mark.parametrize(
    ("files", "is_limited"),
    [
        ({"cpu.max": "100000 100000", "memory.max": "2000000"}, True),
        (
            {
                "cpu/cpu.cfs_quota_us": "50000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "2000000",
            },
            True,
        ),
        ({"cpu.max": "max 100000", "memory.max": "max"}, False),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, False),
    ],
)
def test_hardware_limits_follow_cgroup_files(tmp_path, files, is_limited):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    host = hardware.get_core_count(tmp_path / "none"), hardware.get_memory_limit(tmp_path / "none")
    assert (hardware.get_core_count(tmp_path), hardware.get_memory_limit(tmp_path)) == (
        (1, 2_000_000) if is_limited else host
    )


def test_import_keeps_jax_config_and_setup_uses_every_core():
    program = """
import sys, nelib, nelib.cli
assert "jax" not in sys.modules
import jax
before = dict(jax.config.values)
import nelib.viz, nelib.exercises, nelib.notebook
assert all(jax.config.values[name] == value for name, value in before.items())
nelib.setup(); nelib.setup()
print(len(jax.devices("cpu")))
"""
    lines = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert lines[0] == lines[1]
    assert int(lines[2]) == hardware.get_core_count()


def test_storable_names_are_unique():
    source = "".join(path.read_text(encoding="utf-8") for path in PACKAGE_DIRECTORY.rglob("*.py"))
    names = re.findall(r"^@(?:settings\nclass|storable\ndef) (\w+)", source, re.MULTILINE)
    assert len(names) == len(set(names)) > 50
