"""Tables with very many columns."""

import pytest

from tests.tables.helpers import CLEAN, read, write
from weightkit import WeightkitError
from weightkit.tables.files import MAX_COLUMNS


def test_a_file_beyond_the_limit_is_refused_at_its_header():
    header = ",".join(f"g{n}" for n in range(100_000))
    path = write(f'{header}\n"a quotation that is never closed', "wide.csv")
    message = f"wide.csv has 100,000 columns, and the limit is {MAX_COLUMNS:,}"
    with pytest.raises(WeightkitError, match=message):
        read(path=path)
    with pytest.raises(WeightkitError, match=message):
        read(CLEAN).schema.read(path)
