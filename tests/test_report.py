"""The HTML report, apart from the workflow."""

from mcfmt.study.report import write_report


def test_it_gives_the_version_of_the_library_that_is_first_on_the_path(tmp_path, monkeypatch):
    record = tmp_path / "first/numpy-99.1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: numpy\nVersion: 99.1\n")
    monkeypatch.syspath_prepend(record.parent)
    write_report([], {"name": "study", "seed": 1}, str(tmp_path / "report.html"))
    assert "<td>numpy</td><td>99.1</td>" in (tmp_path / "report.html").read_text()
