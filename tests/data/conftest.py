import pytest

from bayes_review.data.reader.formats import blocks, frames, stream


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes exactly as given, and return the path."""

    def save(content, name="file.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_batches(monkeypatch):
    """Make a file of a few hundred rows span many batches."""
    monkeypatch.setattr(stream, "BLOCK_CHARACTERS", 3_000)
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 3_000)
    monkeypatch.setattr(frames, "BATCH_ROWS", 60)
    monkeypatch.setattr(frames, "PARQUET_BATCH_ROWS", 60)
