"""The MNIST dataset of handwritten digits: a sample that ships with nelib, and the downloadable full set."""

import gzip
import hashlib
import os
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nelib.core import NelibError
from nelib.core.errors import format_error
from nelib.core.files import get_bundled_directory

MNIST_URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"
MNIST_ENV_VAR = "NELIB_MNIST"  # the environment variable that names the directory of the full set
# The MD5 of each file: decompressed, and compressed as it is served.
MNIST_CHECKSUMS = {
    "train-images-idx3-ubyte": ("6bbc9ace898e44ae57da46a324031adb", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
    "train-labels-idx1-ubyte": ("a25bea736e30d166cdddb491f175f624", "d53e105ee54ea40749a09fcbcd1e9432"),
    "t10k-images-idx3-ubyte": ("2646ac647ad5339dbf082846283269ea", "9fb629c4189551a2d022fa330f9573f3"),
    "t10k-labels-idx1-ubyte": ("27ae3e4e09519cfbb04c329615203637", "ec29112dd5afa0611ce80d1b7f02629c"),
}
MAX_FILE_BYTES = 50_000_000  # more than the largest of the four files, decompressed


class MNISTSplit(NamedTuple):
    """The training or test split of MNIST."""

    images: np.ndarray  # (n, 784) uint8 pixels, in row-major order
    labels: np.ndarray  # (n,) digits from 0 to 9


@cache
def load_mnist_sample() -> tuple[MNISTSplit, MNISTSplit]:
    """Return the shipped sample: 4,000 training images and 1,000 test images, both with balanced classes."""
    with np.load(get_bundled_directory("data") / "mnist" / "sample.npz") as file:
        images, labels = file["images"], file["labels"]
    is_test = np.arange(len(labels)) % 5 == 0  # the file is sorted by label
    return MNISTSplit(images[~is_test], labels[~is_test]), MNISTSplit(images[is_test], labels[is_test])


def get_mnist_directory(directory: str | Path | None = None) -> Path:
    """Return the directory of the full set: `directory`, else $NELIB_MNIST, else one in the user's cache."""
    import pooch

    return Path(directory or os.environ.get(MNIST_ENV_VAR) or pooch.os_cache("nelib") / "mnist").expanduser()


def _find_file(directory: Path, name: str) -> Path | None:
    """Return the path of the file `name` in `directory`, compressed or not, or None if it is missing."""
    # Decompression tools may restore a dot that the served names lack.
    stems = (name, name.replace("-idx", ".idx"))
    paths = [directory / f"{stem}{suffix}" for stem in stems for suffix in (".gz", "")]
    return next((path for path in paths if path.is_file()), None)


def _read_verified(directory: Path, name: str) -> bytes:
    """Return the decompressed content of the file `name` in `directory`, if its checksum matches."""
    if (path := _find_file(directory, name)) is None:
        raise NelibError(
            f"{directory} contains no {name}.gz; download MNIST with `nelib mnist`, "
            f"or set the environment variable {MNIST_ENV_VAR} to the directory of your own copy"
        )
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise NelibError(f"{path} is damaged or unreadable ({format_error(error)})") from error
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != MNIST_CHECKSUMS[name][0]:
        raise NelibError(f"{path} is not MNIST's file of that name: its checksum differs")
    return content


@cache
def load_mnist(directory: Path) -> tuple[MNISTSplit, MNISTSplit]:
    """Return the 60,000 training and 10,000 test images, from the four files in `directory`."""
    x, y, test_x, test_y = (
        np.frombuffer(_read_verified(directory, name), np.uint8) for name in MNIST_CHECKSUMS
    )
    # The IDX header takes 16 bytes in an image file, and 8 in a label file.
    return MNISTSplit(x[16:].reshape(-1, 784), y[8:]), MNISTSplit(test_x[16:].reshape(-1, 784), test_y[8:])


def download_mnist(directory: str | Path | None = None, base_url: str = MNIST_URL) -> Path:
    """Download the missing files (12 MB in all) from `base_url` to `directory`, and return its path.

    `directory` defaults as in `get_mnist_directory`. This is the only function in nelib that downloads.
    """
    import pooch

    directory = get_mnist_directory(directory)
    for name, (_, checksum) in MNIST_CHECKSUMS.items():
        if not _find_file(directory, name):  # pooch would overwrite a file whose checksum differs
            try:
                pooch.retrieve(f"{base_url}{name}.gz", f"md5:{checksum}", f"{name}.gz", directory)
            except (OSError, ValueError) as error:
                raise NelibError(
                    f"cannot download {name}.gz to {directory} ({format_error(error)})"
                ) from error
    load_mnist(directory)
    return directory
