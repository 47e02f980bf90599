import gzip
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from nelib.cli import main
from nelib.core.errors import NelibError
from nelib.tasks import mnist

PIXELS = np.random.default_rng(0).integers(256, size=(5, 784), dtype=np.uint8)


CONTENTS = [
    bytes(16) + PIXELS[:3].tobytes(),
    bytes(8) + bytes([4, 0, 9]),
    bytes(16) + PIXELS[3:].tobytes(),
    bytes(8) + bytes([7, 1]),
]


@pytest.fixture
def mnist_server(tmp_path, monkeypatch):
    """Yield the directory and the loopback URL of a tiny MNIST with its own checksums."""
    (directory := tmp_path / "served").mkdir()
    for name, content in zip(mnist.MNIST_CHECKSUMS, CONTENTS, strict=True):
        (directory / f"{name}.gz").write_bytes(compressed := gzip.compress(content))
        monkeypatch.setitem(
            mnist.MNIST_CHECKSUMS, name, [hashlib.md5(x).hexdigest() for x in (content, compressed)]
        )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)
    ) as server:
        threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        yield directory, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def assert_complete_dataset(directory):
    train, test = mnist.load_mnist(directory)
    np.testing.assert_array_equal(np.concatenate([train.images, test.images]), PIXELS)
    assert (train.labels.tolist(), test.labels.tolist()) == ([4, 0, 9], [7, 1])


def test_download_mnist_fetches_readable_files(mnist_server, tmp_path):
    assert_complete_dataset(mnist.download_mnist(tmp_path / "my digits", mnist_server[1]))


def test_download_mnist_leaves_no_file_if_source_is_corrupt_or_missing(mnist_server, tmp_path):
    path = mnist_server[0] / "train-images-idx3-ubyte.gz"
    for corrupt in (lambda: path.write_bytes(b"other"), path.unlink):
        corrupt()
        with pytest.raises(NelibError, match="cannot download train-images"):
            mnist.download_mnist(tmp_path / "digits", mnist_server[1])
        assert not list((tmp_path / "digits").iterdir())


def test_download_mnist_keeps_existing_file(mnist_server, tmp_path):
    (user_file := tmp_path / "t10k-labels-idx1-ubyte.gz").write_bytes(b"mine")
    with pytest.raises(NelibError, match=r"t10k-labels-idx1-ubyte\.gz is damaged"):
        mnist.download_mnist(tmp_path, mnist_server[1])
    assert user_file.read_bytes() == b"mine"


@pytest.mark.parametrize("separator", ["-", "."])
def test_load_mnist_reads_decompressed_files(mnist_server, tmp_path, separator):
    for name, content in zip(mnist.MNIST_CHECKSUMS, CONTENTS, strict=True):
        (tmp_path / name.replace("-idx", f"{separator}idx")).write_bytes(content)
    assert_complete_dataset(tmp_path)


def test_load_mnist_rejects_checksum_mismatch(mnist_server):
    (mnist_server[0] / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes(11)))
    with pytest.raises(NelibError, match="checksum differs"):
        mnist.load_mnist(mnist_server[0])


def test_full_run_without_dataset_names_download_command(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(mnist.MNIST_ENV_VAR, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert main(["run", "mnist-es", "--size", "full"]) == 2
    assert "download MNIST with `nelib mnist`" in capsys.readouterr().err
    assert not list(tmp_path.glob("**/*.*"))


def test_load_mnist_sample_returns_balanced_disjoint_splits():
    train, test = mnist.load_mnist_sample()
    assert (np.bincount(train.labels).tolist(), np.bincount(test.labels).tolist()) == ([400] * 10, [100] * 10)
    assert not set(map(bytes, train.images)) & set(map(bytes, test.images))
