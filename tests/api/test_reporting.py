"""The report, and what a notebook shows."""

import re
from pathlib import Path

import numpy as np
import pytest

import tercet
from tests.films import MARKUP
from tests.graphs import team_facts


def cells(page, after):
    """Of the first table after some words."""
    table = page.partition(after)[2].partition("<tbody>")[2].partition("</table>")[0]
    return [re.findall(r"<td[^>]*>(.*?)</td>", row) for row in table.split("<tr>")[1:]]


def written(model, folder, **options):
    tercet.report(model, folder / "report.html", **options)
    return (folder / "report.html").read_text("utf-8")


def test_the_figures_are_the_models_own(family, tmp_path):
    page, training = written(family.model, tmp_path), family.model.training
    valid, bins = training["valid"], np.array(cells(page.replace(",", ""), "<h2>Reliab"), float)
    assert [row[1] for row in cells(page, "<h2>Metrics")] == [
        f"{valid[key]:.3f}" for key in ("mrr", "baseline_mrr")
    ]
    assert {row[0]: row[3] for row in cells(page, "By relation")} == {
        row["relation"]: f"{row['mrr']:.3f}" for row in valid["by_relation"]
    }
    error = np.average(abs(bins[:, 1] - bins[:, 2]), weights=bins[:, 0])
    assert error == pytest.approx(training["calibration_error"], abs=1e-3)
    assert cells(page, "Top rules")[0][0] == family.model.rules()["rule"][0].replace("<", "&lt;")
    with pytest.raises(tercet.DataError, match="exists already"):
        written(family.model, tmp_path)


def test_reliability_on_test_facts_is_that_of_predict(family, tmp_path):
    page = written(family.model, tmp_path, test=family.hidden).replace(",", "")
    questions = {q for h, r, t in family.hidden for q in ((h, r, "?"), ("?", r, t))}
    rows = family.model.predict_many(sorted(questions))
    rows["true"] = [tuple(row) in family.hidden for row in rows.iloc[:, :3].to_numpy()]
    groups = rows.groupby((10 * rows["probability"]).clip(upper=9).astype(int))
    wanted = np.column_stack([groups.size(), groups[["probability", "true"]].mean()])
    assert np.array(cells(page, "<h2>Reliab"), float) == pytest.approx(wanted, abs=1e-3)
    assert cells(page, "<h2>Metrics")[0][1] == f"{family.model.evaluate(family.hidden).mrr:.3f}"


@pytest.mark.parametrize("saved", ["format-1", "format-3", "format-5-kg-bert"])
def test_earlier_folders_have_a_report(saved, tmp_path):
    assert f"<h1>{saved}</h1>" in written(Path(__file__).with_name("saved") / saved, tmp_path)


def test_labels_stay_text_and_paths_stay_private(write, tmp_path):
    rows = [[MARKUP if x in ("uses", "p0.0") else x for x in row] for row in team_facts()]
    names = write("team0\tThe first team\nteam1\tThe second\n", "names.tsv")
    model = tercet.train(rows, "complex", dim=8, epochs=3, names=names, device="cpu")
    shown = [
        tercet.read(rows),
        model.explain(MARKUP, MARKUP, "tool0a"),
        model.predict(MARKUP, MARKUP, explain=True),
        model.predict_many([(MARKUP, MARKUP, "?")], explain=True),
        model.discover(MARKUP, explain=True),
        model.with_meanings(None).ask("Who is a member of The first team?"),
    ]
    report = written(model, tmp_path)
    for page in (report, *(thing._repr_html_() for thing in shown)):
        assert ("&lt;script&gt;" in page, "<script" in page) == (True, False)
    assert ("names.tsv" in report, str(tmp_path) in report) == (True, False)
    result = model.evaluate(rows[:9])
    assert cells(result._repr_html_(), "Evaluation")[0][1] == f"{result.mrr:.3f}"
    assert cells(model._repr_html_(), "Model")[0][1] == f"{model.training['valid']['mrr']:.3f}"
