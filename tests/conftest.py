import pytest


@pytest.fixture(autouse=True)
def private_ledger(tmp_path, monkeypatch):
    """No test touches the ledger of whoever runs it."""
    path = tmp_path / "ledger.sqlite"
    monkeypatch.setenv("ERRSCOPE_LEDGER", str(path))
    return path
