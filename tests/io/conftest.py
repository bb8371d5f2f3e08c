import gzip

import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file and give its path. In text, `|` stands for a tab unless `bars` is set."""

    def write(content, name="table.tsv", bars=False):
        data = content if isinstance(content, bytes) else (content if bars else content.replace("|", "\t")).encode()
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(data) if name.lower().endswith(".gz") else data)
        return path

    return write
