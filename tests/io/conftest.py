import pytest


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def columns_of():
    """Turn a DataFrame into lists, with None for a missing value."""
    return lambda frame: frame.astype(object).where(frame.notna(), None).to_dict("list")
