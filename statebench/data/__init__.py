"""Problems as rows in the schema of the published dataset: writing ours, and reading any."""

from statebench.data.examples import DataExample, read_examples
from statebench.data.export import make_row, write_rows

__all__ = ["DataExample", "make_row", "read_examples", "write_rows"]
