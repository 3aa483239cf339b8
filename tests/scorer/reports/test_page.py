import base64
from xml.etree import ElementTree

from scorer.reports.page import templates, write_page
from scorer.reports.plots import plot
from tests.fixtures.college import unmarked

AWKWARD = r"<script>$\nope$ & 学生"


@plot
def bars(figure, name):
    figure.subplots().barh([name], [1])


def test_text_in_a_plot_stays_text():
    drawing = ElementTree.fromstring(base64.b64decode(bars(AWKWARD).partition(",")[2]))
    assert AWKWARD in drawing.itertext()


def test_text_in_a_table_stays_text():
    table = templates.get_template("parts.html").module.table([AWKWARD], [[AWKWARD]])
    assert "<script>" not in table
    assert table.count("&lt;script&gt;") == 2


def test_only_a_simulated_college_is_labelled_so(college, tmp_path):
    for records, labelled in ((college, True), (unmarked(college), False)):
        write_page(tmp_path / "page.html", "layout.html", records.config)
        assert ("Simulated data" in (tmp_path / "page.html").read_text()) == labelled
