"""The HTML report, apart from the workflow."""

from mcfmt.report.page import Work, render

STUDY = {"name": "study", "seed": 1}


def test_it_gives_the_version_of_the_library_that_is_first_on_the_path(tmp_path, monkeypatch):
    record = tmp_path / "first/numpy-99.1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: numpy\nVersion: 99.1\n")
    monkeypatch.syspath_prepend(record.parent)
    assert "<td>numpy</td><td>99.1</td>" in render(STUDY, [], [], [])


def test_a_warning_stands_once_with_its_files_and_stays_text():
    jobs = [Work("greens", f"{k}.h5", 1, ["<b> is dark"]) for k in range(9)]
    page = render(STUDY, [], jobs, [])
    assert page.count("&lt;b&gt; is dark") == 1
    assert "0.h5, 1.h5, 2.h5, 3.h5, …" in page


def test_a_long_table_is_cut_and_says_so(tmp_path):
    (path := tmp_path / "tables/left_out_main.csv").parent.mkdir()
    path.write_text("source\n" + "a\n" * 5000)
    page = render(STUDY, [path], [], [])
    assert page.count("<td>a</td>") == 1000
    assert "and 4,000 more rows" in page
