"""JAX's persistent compilation cache, and the limit on compiled programs in memory."""

import os
import time
from contextlib import suppress
from pathlib import Path

import jax
from jax._src.compilation_cache import compress_executable, decompress_executable
from platformdirs import user_cache_path

MAX_CACHE_BYTES = 1e9
MEMORY_MAPS_PATH, MAX_MAP_COUNT_PATH = Path("/proc/self/maps"), Path("/proc/sys/vm/max_map_count")


def evict_oldest_entries(cache_directory: Path, max_bytes: float = MAX_CACHE_BYTES) -> None:
    """Delete the oldest entries beyond `max_bytes` in total, and empty ones, which an interrupt can leave.

    JAX's own size limit needs the package filelock, and scans every entry on each write.
    """
    entries = [(path.stat(), path) for path in cache_directory.glob("*-cache")]
    for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        max_bytes -= stat.st_size
        if max_bytes < 0 or not stat.st_size:
            path.unlink(missing_ok=True)


def remove_damaged_entries(cache_directory: Path) -> None:
    """Delete the programs that an interrupted write left unreadable. JAX would warn, and never replace them.

    Only entries that were modified since the last call are read.
    """
    header = compress_executable(b"")[:1]  # another Python version may share the cache, with another codec
    marker = cache_directory.with_suffix(f".verified-{header.hex()}")
    start = time.time() - 2  # file systems round modification times down, by up to 2 seconds
    verified_time = marker.stat().st_mtime if marker.exists() else 0
    for path in cache_directory.glob("*-cache"):
        try:
            if path.stat().st_mtime >= verified_time and (content := path.read_bytes()).startswith(header):
                decompress_executable(content)
        except Exception:  # noqa: BLE001 - each of JAX's codecs has its own exception
            path.unlink(missing_ok=True)
    marker.touch()
    os.utime(marker, (start, start))


def enable_persistent_cache() -> None:
    """Cache compiled programs on disk for later processes, unless the user has configured a directory."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        cache_directory = user_cache_path("nelib") / "compiled"
        with suppress(OSError):  # without a writable directory, every process compiles again
            cache_directory.mkdir(parents=True, exist_ok=True)
            remove_damaged_entries(cache_directory)
            evict_oldest_entries(cache_directory)
        if os.access(cache_directory, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(cache_directory))
            # JAX would skip programs that compile within a second, and a notebook has hundreds of those.
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def is_near_memory_map_limit() -> bool:
    """Return whether over half of Linux's limit on memory maps is used.

    Each compiled program takes hundreds of maps, and the compiler crashes at the limit.
    """
    return (
        MAX_MAP_COUNT_PATH.exists()
        and MEMORY_MAPS_PATH.read_bytes().count(b"\n") > int(MAX_MAP_COUNT_PATH.read_bytes()) // 2
    )
