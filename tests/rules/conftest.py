import pytest


@pytest.fixture(autouse=True)
def private_folders(monkeypatch, tmp_path):
    monkeypatch.delenv("GPULIFE_RULES", raising=False)
    monkeypatch.setenv("GPULIFE_CACHE", str(tmp_path / "cache"))
