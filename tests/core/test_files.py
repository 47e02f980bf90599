import os

import pytest

from nelib.core import files
from nelib.core.errors import NelibError
from nelib.core.files import get_bundled_directory, write_atomically


def test_get_bundled_directory_in_checkout_is_beside_package(pytestconfig):
    assert get_bundled_directory("chapters") == pytestconfig.rootpath.resolve() / "chapters"
    assert get_bundled_directory("data") == pytestconfig.rootpath.resolve() / "data"


def test_get_bundled_directory_in_install_is_inside_package(tmp_path, monkeypatch):
    (tmp_path / "nelib" / "data").mkdir(parents=True)
    (tmp_path / "data").mkdir()
    monkeypatch.setattr(files, "PACKAGE_DIRECTORY", tmp_path / "nelib")
    assert get_bundled_directory("data") == tmp_path / "nelib" / "data"


def test_get_bundled_directory_rejects_unknown_name():
    with pytest.raises(NelibError, match="chapters, data"):
        get_bundled_directory("tests")


def test_write_atomically_replaces_content_without_temporary_files(tmp_path):
    write_atomically(tmp_path / "file", b"the old content")
    write_atomically(tmp_path / "file", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"new"}


def test_write_atomically_uses_default_permissions(tmp_path):
    write_atomically(tmp_path / "atomic", b"")
    (tmp_path / "plain").write_bytes(b"")
    assert (tmp_path / "atomic").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_write_atomically_keeps_old_content_on_failure(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    (tmp_path / "file").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(failure):
        write_atomically(tmp_path / "file", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"old"}
