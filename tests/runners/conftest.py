import pytest

from support.runners import Folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    return Folder(tmp_path, monkeypatch)
