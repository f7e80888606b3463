import pytest

from heldout.config.source import Column, TableFormat
from heldout.readers.table import read_table


@pytest.fixture
def read(tmp_path):
    """Read text or bytes from a file with no suffix, so that the name tells nothing."""

    def read(content, columns=None, **saved_as):
        path = tmp_path / "sales"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        declared = {name: Column(**column) for name, column in (columns or {}).items()}
        return read_table(path, TableFormat(**saved_as), declared)

    return read


@pytest.fixture
def read_x(read):
    """Read these cells as column x, from line 2 on, beside a column that counts the rows."""

    def read_x(cells, delimiter=",", saved_as=None, **declared):
        rows = "".join(f'{number}{delimiter}"{cell}"\n' for number, cell in enumerate(cells))
        return read(f"n{delimiter}x\n{rows}", {"x": declared}, **(saved_as or {}))

    return read_x
