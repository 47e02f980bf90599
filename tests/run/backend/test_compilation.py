"""Reuse and eviction of compiled programs."""

import os
import subprocess
import sys

import numpy as np
import pytest

from nelib.run.backend import cache, compilation

COUNT_HITS_SCRIPT = """
import jax, nelib
from nelib.experiments.plans import plan
nelib.setup()
events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event.rpartition("/")[2]))
score = plan("cliff-q", changes={"generations": 2}).run().score
print(events.count("cache_hits"), events.count("cache_misses"), score)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache as Linux does")
def test_second_process_loads_all_programs_from_cache(tmp_path):
    def run_process(cache_directory):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("JAX_")}
        command = [sys.executable, "-W", "error::UserWarning", "-c", COUNT_HITS_SCRIPT]
        output = subprocess.check_output(
            command, env=environment | {"XDG_CACHE_HOME": str(cache_directory)}, text=True
        )
        return [float(word) for word in output.split()[-3:]]

    (_, misses, score), second = run_process(tmp_path), run_process(tmp_path)
    assert misses > 0
    assert second[1:] == [0, score]
    (tmp_path / "a file").touch()
    assert run_process(tmp_path / "a file") == [0, 0, score]


def test_evict_oldest_entries_keeps_newest_programs_and_other_files(tmp_path):
    sizes = {"new-cache": 6, "empty-cache": 0, "old-cache": 6, "notes": 99}
    for age, (name, size) in enumerate(sizes.items()):
        (tmp_path / name).write_bytes(b"x" * size)
        os.utime(tmp_path / name, (0, 1000 - age))
    cache.evict_oldest_entries(tmp_path, max_bytes=10)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new-cache", "notes"]


@pytest.mark.skipif(not cache.MEMORY_MAPS_PATH.exists(), reason="only Linux limits memory maps")
def test_compile_function_evicts_programs_near_memory_map_limit(tmp_path, monkeypatch):
    def count_maps():
        return cache.MEMORY_MAPS_PATH.read_text().count("\n")

    double = compilation.compile_function(lambda owner, x: owner * x, 2.0)
    for n in range(1, 21):
        double(np.ones(n))
    initial_count = count_maps()
    (tmp_path / "limit").write_text(str(initial_count))
    monkeypatch.setattr(cache, "MAX_MAP_COUNT_PATH", tmp_path / "limit")
    assert double(np.ones(21)).sum() == 42
    assert count_maps() < initial_count - 20
    assert double(np.ones(3)).sum() == 6
