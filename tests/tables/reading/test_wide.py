"""Tables with very many columns."""

import pandas as pd
import pytest

from tests.tables.helpers import CLEAN, FRAME, read, write
from weightkit import WeightkitError
from weightkit.tables import Column, Schema
from weightkit.tables.reading.files import MAX_COLUMNS
from weightkit.tables.values import names


def test_a_file_beyond_the_limit_is_refused_at_its_header():
    header = ",".join(f"g{n}" for n in range(100_000))
    path = write(f'{header}\n"a quotation that is never closed', "wide.csv")
    message = f"wide.csv has 100,000 columns, and the limit is {MAX_COLUMNS:,}"
    with pytest.raises(WeightkitError, match=message):
        read(path=path)
    with pytest.raises(WeightkitError, match=message):
        read(CLEAN).schema.read(path)


def test_names_in_another_case_are_folded_a_few_times_each(monkeypatch):
    columns = [f"gene{n}" for n in range(300)]
    schema = Schema(tuple(Column(name, "number") for name in columns))
    folded = []
    monkeypatch.setattr(names, "fold", lambda text: folded.append(text) or text.lower())
    later = pd.DataFrame([range(300)], columns=[name.upper() for name in columns])
    assert schema.transform(later).iloc[0].tolist() == list(range(300))
    assert len(folded) < 5 * len(columns)


def test_a_fault_in_every_column_makes_a_short_message():
    with pytest.raises(WeightkitError, match=r"70 things to mend\. These are the first 50") as caught:
        read(FRAME.assign(**{f"g{n}": "#REF!" for n in range(70)}))
    assert len(str(caught.value).splitlines()) == 51
