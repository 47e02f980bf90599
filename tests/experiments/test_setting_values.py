"""Parsing of the numbers and layer widths in `--set KEY=VALUE`."""

import pytest

from nelib.core.errors import NelibError
from nelib.experiments.plans import plan


def parse_setting(name, text):
    experiment = {"half_life": "cartpole-dqn", "period": "pendulum-erl"}.get(name, "cartpole-es")
    return plan(experiment, "quick", {name: text}).settings[name]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        *(("steps", text, 10**6) for text in ("1e6", "1_000_000", "1,000,000", "1.000.000", "1'000'000")),
        ("steps", "100 000", 100_000),
        ("steps", "100\u202f000", 100_000),
        ("steps", "1.500e3", 1500),
        ("seconds", "1.5", 1.5),
        ("sigma", "0.001", 0.001),
        ("sigma", "1.500", 1.5),
        *(("hidden", text, [64, 128]) for text in ("64,128", "64, 128", "(64,128)", "64X128", "64 128")),
        ("hidden", "256,256", [256, 256]),
        ("hidden", "[8,128]", [8, 128]),
        ("hidden", "8, 128", [8, 128]),
        ("hidden", "1024,1024", [1024, 1024]),
        ("hidden", "8x8", [8, 8]),
        ("hidden", "(64,)", [64]),
        *(("hidden", text, []) for text in ("none", "None", "()", "[]", "")),
    ],
)
def test_plan_parses_unambiguous_text(name, text, expected):
    assert parse_setting(name, text) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("steps", "100.000", "could mean 100 or 100000"),
        ("steps", "100,000", "could mean 100 or 100000"),
        ("seconds", "3.600", "could mean 3.6 or 3600"),
        ("half_life", "150.000", "could mean 150 or 150000"),
        ("period", "1.000", "could mean 1 or 1000"),
        ("generations", "+1.000", "could mean 1 or 1000"),
        ("sigma", "1,500", "could mean 1.5 or 1500"),
        ("sigma", "0,1", "decimal comma.* sigma=0.1"),
        ("sigma", "0,001", "decimal comma.* sigma=0.001"),
        ("sigma", "2,5e-3", "decimal comma.* sigma=2.5e-3"),
        ("sigma", "0.1,0.2", "sigma must be a number"),
        ("steps", "1,000.000", "steps must be a number"),
        ("hidden", "1.000", "could mean 1 or 1000"),
        *(
            ("hidden", text, "thousands separator")
            for text in ("1,024", "2,500", "10,000", "1 024", "64,1,024", "[1,024]")
        ),
        ("hidden", "64,,x", "no width for layer 2"),
        ("hidden", ",64", "no width for layer 1"),
        ("hidden", "64x", "no width for layer 2"),
        ("hidden", "2x64", "layer count"),
        ("hidden", "64x2", "layer count"),
        ("hidden", "none,64", "hidden must be"),
        ("hidden", "(64", "hidden must be"),
    ],
)
def test_plan_rejects_ambiguous_or_malformed_text(name, text, message):
    with pytest.raises(NelibError, match=message):
        parse_setting(name, text)
