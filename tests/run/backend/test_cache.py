import os

from jax._src.compilation_cache import compress_executable

from nelib.run.backend.cache import remove_damaged_entries


def test_remove_damaged_entries_deletes_only_truncated_programs(tmp_path):
    cache_directory = tmp_path / "compiled"
    cache_directory.mkdir()
    for name in ("whole-cache", "cut-cache"):
        (cache_directory / name).write_bytes(compress_executable(bytes(range(256))))
    (cache_directory / "other-codec-cache").write_bytes(b"\0" * 9)
    remove_damaged_entries(cache_directory)
    os.truncate(cache_directory / "cut-cache", 100)
    remove_damaged_entries(cache_directory)
    assert sorted(path.name for path in cache_directory.iterdir()) == ["other-codec-cache", "whole-cache"]
