import pandas as pd

from tests.studies.helpers import Page
from weightkit.reporting import Findings, Section, write_page

NAMES = [f"<script>{number}" for number in range(9)]
FINDINGS = Findings(
    setting=NAMES[0],
    sections=[
        Section([NAMES[1]], shares={"Weight": [(NAMES[2], 0.25)]}, bullets={"Because:": [NAMES[3]]}),
        Section([NAMES[4]], [pd.DataFrame({"rows": ["12"]}, pd.Index([NAMES[5]], name="who"))]),
    ],
    caveats=(NAMES[6],),
    legend=NAMES[7],
    troubles=[NAMES[8]],
)


def test_every_layout_shows_all_of_the_findings_as_text(tmp_path):
    file = write_page(tmp_path, FINDINGS.as_page())
    assert file == tmp_path / "report.html"
    for page in (Page(file.read_text("utf-8")), Page(FINDINGS.as_html())):
        assert "script" not in page.tags
        assert [name for name in [*NAMES, "25%"] if name not in "".join(page.texts)] == []
    assert [name for name in [*NAMES, "25%"] if name not in FINDINGS.as_text()] == []


def test_what_is_empty_leaves_no_blank_lines():
    findings = Findings(sections=[Section(["Yes.", "Clearly."]), Section(bullets={"": ["One", "Two"]})])
    assert findings.as_text() == "Yes. Clearly.\n\n- One\n- Two"
