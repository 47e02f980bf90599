"""The accessors of optional members, on objects that declare them and on objects that do not."""

from types import SimpleNamespace

import pytest
from probes import Corridor, create_policy

from nelib.core import traits
from nelib.core.traits import TaskTraits, get_traits
from nelib.methods import contest
from nelib.tasks import MJX, Delayed, GymTask, HalfCheetah
from nelib.tasks.copying import Copy
from nelib.tasks.wells import Wells


def test_accessors_return_defaults_without_optional_members():
    component = object()
    for accessor in (traits.get_agent, traits.get_task, traits.get_goal, traits.get_network):
        assert accessor(component) is None
    assert not traits.runs_on_host(component)
    assert not traits.is_batch_last(component)
    assert traits.get_evaluator(component) is component
    assert traits.get_complete_genome(component, "carry", "genome") == "genome"
    assert get_traits(Corridor()) == TaskTraits()


def test_get_traits_ignores_unrelated_attribute():
    assert get_traits(SimpleNamespace(traits=["height", "mass"])) == TaskTraits()


def test_get_traits_marks_host_task():
    assert get_traits(GymTask("CartPole-v1")).calls_host


def test_wrapper_forwards_simulator_traits():
    assert get_traits(Delayed(HalfCheetah())) == get_traits(HalfCheetah())
    assert get_traits(HalfCheetah())[:2] == (True, False)
    assert get_traits(Delayed(MJX(HalfCheetah())))[:2] == (False, True)


def test_wrapper_is_not_scripted():
    assert get_traits(Copy()).is_scripted
    assert not get_traits(Delayed(Copy())).is_scripted


def test_get_test_schedule_uses_evaluator_without_task():
    schedule = traits.TestSchedule(3, 2, 1.5)
    evaluator = SimpleNamespace(traits=TaskTraits(test_schedule=schedule))
    assert traits.get_test_schedule(SimpleNamespace(task=None, evaluate=evaluator)) == schedule


@pytest.mark.parametrize("create_agent", [contest.modulated, contest.with_tape])
def test_get_schema_finds_nested_schema(create_agent):
    assert traits.get_schema(create_agent(Wells())).inputs >= Wells().inputs
    assert traits.get_schema(create_policy(Wells())) is None
