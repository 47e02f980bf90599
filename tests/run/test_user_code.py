"""A result belongs to the code that was asked for, and code that compiling would freeze is refused."""

import os
import subprocess
import sys
import textwrap
import types

import numpy as np
import pytest

from nelib.core import fingerprint
from nelib.core.errors import NelibError
from nelib.core.fingerprint import compute_fingerprint, find_changes
from nelib.experiments.plans import Plan
from nelib.experiments.study import Study, execute_study
from nelib.run import Run, provenance
from nelib.run.budget import Budget

PREAMBLE = """
import dataclasses, enum, functools, itertools, os, random, time, typing
import gymnasium, jax, jax.numpy as jnp, numpy as np
from nelib.core.actions import Box
from nelib.core.records import percept
from nelib.core.settings import settings
from nelib.nets import MLP, Policy
from nelib.nets.plastic import Hebbian, Plasticity
from nelib.run import Episodes, Evolution, Objective, Run
from nelib.search import OpenES
from nelib.tasks import Delayed, GymTask

class Base:
    inputs, actions, horizon = 1, Box((-1.0,), (1.0,)), 5
    def reset(self, key):
        return jnp.zeros(1), percept(jnp.zeros(1))
    def step(self, state, action):
        return state + 1, percept(state, self.get_reward(state[0]))
    def get_reward(self, t):
        return 1.0

class Env(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (1,)), gymnasium.spaces.Discrete(2)
    reward = 1.0
    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}
    def step(self, action):
        return np.zeros(1, np.float32), self.reward, True, False, {}

class Search:
    inherits = False
    def init(self, key, origin):
        return origin
    def ask(self, key, mean):
        return mean + jax.random.normal(key, (2, len(mean)))
    def tell(self, key, mean, population, fitness):
        return population[fitness.argmax()]
    def best(self, mean):
        return mean

def build_task_method(task, agent=None):
    agent = agent or Policy(MLP(1, (), task.actions.size), task.actions)
    return Evolution(OpenES(population=2), Episodes(agent, task))

def build_objective_method(function=jnp.sum, search=OpenES(population=2)):
    return Evolution(search, Objective(function, (0.0,)))

def build_rule_method(rule):
    return build_task_method(Base(), Hebbian(1, (), Base.actions, Plasticity(rule)))
"""
# Each defines `method`, in which VALUE is replaced by 1.0 and then by 2.0.
EDITS = {
    "code that only matters late": """
        class Task(Base):
            def get_reward(self, t):
                return jnp.where(t > 1e6, VALUE, 0.0)
        method = build_task_method(Delayed(Task()))""",
    "class attribute": """
        class Task(Base):
            _reward = VALUE
            def get_reward(self, t):
                return self._reward
        method = build_task_method(Task())""",
    "private array": """
        class Task(Base):
            def get_reward(self, t):
                return self._table[0]
        task = Task()
        task._table = np.full(3, VALUE)
        method = build_task_method(task)""",
    "global in a jitted helper": """
        SCALE = {"x": [VALUE]}
        helper = jax.jit(lambda x: SCALE["x"][0] * x.sum())
        method = build_objective_method(lambda x: helper(x))""",
    "flax module": """
        import flax.linen
        class Scale(flax.linen.Module):
            factor: float
        module = Scale(VALUE)
        method = build_objective_method(lambda x: module.factor * x.sum())""",
    "closure": "method = build_objective_method((lambda scale: lambda x: scale * x.sum())(VALUE))",
    "default": "method = build_objective_method(lambda x, scale=VALUE: scale * x.sum())",
    "partial": "method = build_objective_method(functools.partial(jnp.linalg.norm, ord=VALUE))",
    "rule": "method = build_rule_method(lambda genes, w, pre, post: VALUE * pre * post)",
    "search": """
        class Edited(Search):
            def tell(self, key, mean, population, fitness):
                return VALUE * mean
        method = build_objective_method(search=Edited())""",
    "settings class": """
        @settings
        class Task(Base):
            scale: float = 1.0
            def get_reward(self, t):
                return VALUE * self.scale
        method = build_task_method(Task())""",
    "environment variable": """
        os.environ["NELIB_TEST_SCALE"] = "VALUE"
        method = build_objective_method(lambda x: x.sum() * float(os.getenv("NELIB_TEST_SCALE")))""",
    "environment": """
        Env.reward = VALUE
        method = build_task_method(GymTask(Env, horizon=5))""",
}
SIDE_EFFECTS = {
    "np.random": "return 1.0 + (np.random.rand() < 1e-12)",
    "random": "return 1.0 + (random.random() < 1e-12)",
    "generator in a global": "return 1.0 + (GENERATOR.random() < 1e-12)",
    "random.Random in a global": "return 1.0 + (PYTHON_GENERATOR.random() < 1e-12)",
    "unseeded generator": "return 1.0 + (np.random.default_rng().random() < 1e-12)",
    "unseeded random.Random": "return 1.0 + (random.Random().random() < 1e-12)",
    "generator in a jitted helper": "return draw()",
    "urandom": "return 1.0 + (os.urandom(8) == bytes(8))",
    "list": "LOG.append(0); return 1.0 + (len(LOG) > 1e6)",
    "iterator": "return 1.0 + (next(COUNTER) > 1e6)",
    "clock": "return time.perf_counter_ns() % 1e6",
}
SIDE_EFFECT_GLOBALS = """
GENERATOR, PYTHON_GENERATOR, LOG, COUNTER = np.random.default_rng(0), random.Random(0), [], itertools.count()
draw = jax.jit(lambda: 1.0 + (np.random.rand() < 1e-12))
def get_scale():
    {}
"""
COMPONENTS = {
    "task": """
        class Task(Base):
            def get_reward(self, t):
                return get_scale()
        method = build_task_method(Task())""",
    "objective": "method = build_objective_method(lambda x: get_scale() * x.sum())",
    "rule": "method = build_rule_method(lambda genes, w, pre, post: get_scale() * pre * post)",
    "search": """
        class Impure(Search):
            def tell(self, key, mean, population, fitness):
                return get_scale() * mean
        method = build_objective_method(search=Impure())""",
    "agent": """
        class Agent(Policy):
            def develop(self, genome):
                return Policy.develop(self, get_scale() * genome)
        method = build_task_method(Base(), Agent(MLP(1, (), 1), Base.actions))""",
}


def run_cells(*cells, namespace=None):
    """Execute `cells` as a notebook would, after the preamble unless there is a `namespace`."""
    module = namespace or types.ModuleType("__main__")
    for cell in cells if namespace else (PREAMBLE, *cells):
        exec(textwrap.dedent(cell), vars(module))
    return module


@pytest.mark.parametrize("name", EDITS)
def test_resuming_refuses_edited_code_and_accepts_unchanged_code(name, tmp_path, monkeypatch):
    monkeypatch.setenv("NELIB_TEST_SCALE", "")

    def start_run(value):
        return Run(run_cells(EDITS[name].replace("VALUE", value)).method, folder=tmp_path, curve=False)

    start_run("1.0").train(1)
    with pytest.raises(NelibError, match="other code"):
        start_run("2.0")
    assert start_run("1.0").progress.generations == 1


def test_fingerprint_ignores_comments_docstrings_and_line_numbers():
    uncommented = run_cells("def f(x):\n    return 3 * x").f
    commented = run_cells('\n\ndef f(x):\n    """Triple x."""\n    # why\n    return 3 * x  # note').f
    assert compute_fingerprint(uncommented) == compute_fingerprint(commented)


def test_fingerprint_follows_only_the_used_members_of_a_users_module(monkeypatch):
    module = types.ModuleType("my_constants")
    module.used, module.unused = 1, 1
    monkeypatch.setitem(sys.modules, "my_constants", module)
    function = run_cells("def f():\n    import my_constants\n    return my_constants.used").f
    before = compute_fingerprint(function)
    module.unused = 2
    assert find_changes(before, compute_fingerprint(function)) == []
    module.used = 2
    assert find_changes(before, compute_fingerprint(function)) == ["my_constants.used"]


@pytest.mark.slow
def test_unchanged_code_resumes_in_new_process(tmp_path):
    program = PREAMBLE + textwrap.dedent("""
        import collections, logging, pathlib, threading, optax
        Colour = enum.Enum("Colour", "RED BLUE")
        NAMES, LOGGER, SCHEDULE = {"a", "b", "c"}, logging.getLogger("task"), optax.linear_schedule(1, 0, 9)
        @dataclasses.dataclass
        class Task(Base):
            colour: Colour = Colour.RED
            def __post_init__(self):
                self.backend, self.parent, self._lock = jnp, self, threading.Lock()
                self._key, self._rng = jax.random.key(0), np.random.default_rng(1)
                self._path = pathlib.Path("x")
                self._batched = jax.vmap(jax.jit(self.step))
            @functools.cached_property
            def table(self):
                return np.arange(3.0)
            def get_reward(self, t):
                LOGGER.debug("traced")
                return self.table[1] * ("a" in NAMES) * ("a" in {"a", "x", "y"}) * SCHEDULE(t)
        run = Run(build_task_method(Task()), folder="run")
        print(run.progress.generations, run.train(run.progress.generations + 1).score > 0)
    """)
    for index in range(2):
        environment = os.environ | {"PYTHONHASHSEED": str(index)}
        process = subprocess.run(
            [sys.executable, "-c", program],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert process.stdout.split() == [str(index), "True"], process.stderr


def test_edit_between_train_calls_is_refused_until_undone():
    notebook = run_cells(EDITS["class attribute"].replace("VALUE", "1.0"))
    untrained, run = Run(notebook.method), Run(notebook.method).train(1)
    notebook.Task._reward = 2.0
    with pytest.raises(NelibError, match=r"changed since this run began .*Task\._reward"):
        run.train(2)
    assert (untrained.train(1).score, untrained.curve.fitness[-1]) == (10, 10)
    notebook.Task._reward = 1.0
    assert run.train(2).score == 5


@pytest.mark.parametrize(
    "definition",
    [
        "class Task(typing.NamedTuple):\n"
        "    horizon: int = 5\n"
        "    inputs, actions, reset, step = 1, Base.actions, Base.reset, Base.step\n"
        "    get_reward = lambda self, t: REWARD",
        "@settings\nclass Task(Base):\n    get_reward = lambda self, t: REWARD",
        "read = jax.jit(lambda: REWARD)\nclass Task(Base):\n    get_reward = lambda self, t: read()",
    ],
    ids=["NamedTuple", "settings", "jitted helper"],
)
def test_new_run_uses_current_global(definition):
    notebook = run_cells(definition)
    for reward in (1.0, 2.0):
        notebook.REWARD = reward
        assert Run(notebook.build_task_method(notebook.Task())).train(1).score == 5 * reward


def test_new_run_rebuilds_environments_of_shared_gym_task():
    notebook = run_cells("""
        def create_env():
            env = Env()
            env.reward = REWARD
            return env
        REWARD = 1.0
        method = build_task_method(GymTask(create_env, horizon=5))""")
    assert Run(notebook.method).train(1).score == 1
    notebook.REWARD = 2.0
    assert Run(notebook.method).train(1).score == 2


def test_environment_that_logs_its_steps_continues_and_resumes(tmp_path):
    notebook = run_cells("""
        class Logged(Env):
            step_count = 0
            def step(self, action):
                Logged.step_count += 1
                return Env.step(self, action)
        method = build_task_method(GymTask(Logged, horizon=5))""")
    Run(notebook.method, folder=tmp_path).train(1).train(2)
    assert Run(notebook.method, folder=tmp_path).train(3).result.generations == 3


def test_edit_is_noticed_under_another_toolchain(tmp_path, monkeypatch):
    def start_run(value):
        cell = f"class Task(Base):\n    get_reward = lambda self, t: {value}"
        return Run(run_cells(cell, "method = build_task_method(Task())").method, folder=tmp_path)

    start_run(1.0).train(1)
    monkeypatch.setattr(fingerprint, "PYTHON_TAG", "another")
    monkeypatch.setattr(provenance, "hash_toolchain", lambda: "another")
    with pytest.raises(NelibError, match="scored 5 now scores 10"):
        start_run(2.0)
    assert start_run(1.0).train(2).score == 5


def test_study_repeats_runs_after_edit_and_only_then(tmp_path):
    def get_score(value):
        method = run_cells(f"method = build_objective_method(lambda x: {value})").method
        study = Study("", lambda: {"arm": Plan("custom", {}, method, Budget(1))}, range(1))
        return dict(execute_study("study", study, tmp_path / "work", tmp_path))["arm"][0].score

    assert [get_score(value) for value in (1.0, 2.0, 1.0)] == [1, 2, 1]
    assert len(list((tmp_path / "work").iterdir())) == 2


def assert_refused_twice(*cells):
    notebook = run_cells(*cells)
    for _ in range(2):
        with pytest.raises(NelibError, match="compiling would freeze"):
            Run(notebook.method, curve=False).train(2)


@pytest.mark.parametrize("effect", SIDE_EFFECTS)
def test_rare_side_effect_is_refused(effect):
    assert_refused_twice(SIDE_EFFECT_GLOBALS.format(SIDE_EFFECTS[effect]), COMPONENTS["objective"])


@pytest.mark.parametrize("component", COMPONENTS)
def test_side_effect_is_refused_in_every_component(component):
    assert_refused_twice(SIDE_EFFECT_GLOBALS.format(SIDE_EFFECTS["np.random"]), COMPONENTS[component])


@pytest.mark.parametrize(
    ("on_reset", "on_step"),
    [
        ("self.t = 0", "self.t += 1"),
        ("self._goal = jax.random.uniform(key)", "state += self._goal"),
        ("self.is_first = True", "self.is_first = False"),
    ],
)
def test_state_in_self_is_refused(on_reset, on_step):
    assert_refused_twice(f"""
        class Task(Base):
            def reset(self, key):
                {on_reset}
                return Base.reset(self, key)
            def step(self, state, action):
                {on_step}
                return Base.step(self, state, action)
        method = build_task_method(Task())""")


def test_host_search_may_use_numpy_but_not_keep_its_champion_in_self():
    notebook = run_cells("""
        class HostSearch(Search):
            on_host, generator, champion = True, np.random.default_rng(0), np.zeros(1, np.float32)
            def ask(self, key, mean):
                return mean + self.generator.normal(size=(2, 1))
        class Stateful(HostSearch):
            def tell(self, key, mean, population, fitness):
                self.champion = np.asarray(population[0])
                return mean
            def best(self, mean):
                return self.champion""")
    run = Run(notebook.build_objective_method(search=notebook.HostSearch())).train(2).train(4)
    assert len(set(np.diff(run.curve.score).round(5))) == 4
    with pytest.raises(NelibError, match="compiling would freeze"):
        Run(notebook.build_objective_method(search=notebook.Stateful())).train(2)


def test_seeded_generator_and_cache_are_accepted():
    notebook = run_cells("""
        class Task(Base):
            def get_reward(self, t):
                if not hasattr(self, "_table"):
                    self._table = np.ones(3)
                return self._table[np.random.default_rng(0).integers(3)] * random.Random(0).choice([1, 1])""")
    assert Run(notebook.build_task_method(notebook.Task())).train(1).train(2).score == 5


def test_packages_outside_site_packages_count_as_libraries(tmp_path):
    (tmp_path / "linked").symlink_to(np.__path__[0])
    (tmp_path / "target-1.0.dist-info").mkdir()
    assert fingerprint.is_library_file(str(tmp_path / "linked" / "__init__.py"))
    assert fingerprint.is_library_file(str(tmp_path / "target" / "module.py"))
    assert not fingerprint.is_library_file(str(tmp_path / "project" / "module.py"))
