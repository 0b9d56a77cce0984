from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from bayes_review.evaluation.findings import Findings
from bayes_review.report.html import interval
from bayes_review.report.page import write_report
from bayes_review.report.tables import comparison_tables

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
A4_TEXT = {"width": 680, "height": 1000}
ROWS = "#people-table tbody tr"
STATUS = "#people-table [role=status]"
ROUNDING = 0.0051  # the page holds traces to two places
LARGEST_PAGE = 10_000_000


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def column(page, heading):
    names = page.locator("#people-table th").all_inner_texts()
    return page.locator(f"{ROWS} td:nth-child({names.index(heading) + 1})").all_inner_texts()


def tracing_alone(findings, table, **changes):
    tracing = replace(findings.tracing, **changes)
    return Findings(replace(findings.reading, table=table), 1, 5, tracing=tracing)


@pytest.mark.parametrize("size", [PHONE, DESKTOP])
def test_the_answer_is_on_the_first_screen(visit, report, size):
    page = visit(report, size)
    expect(page.locator("h1")).to_contain_text("eviewers improve")
    expect(page.locator(".badge")).to_have_text("Simulated data")
    expect(page.locator("#answer dd").first).to_be_in_viewport()
    assert fits_its_width(page)


def test_every_section_has_figures_that_load(visit, report):
    page = visit(report)
    for section in ("answer", "helpfulness", "models", "skill", "curves", "subskills", "checks"):
        widths = page.locator(f"#{section} img").evaluate_all("all => all.map(i => i.naturalWidth)")
        assert widths
        assert all(widths)
    for words in ("bootstrap", "as score moments", "running mean", "training mean"):
        expect(page.locator("#models")).to_contain_text(words)
    assert "private-folder" not in report.read_text(encoding="utf-8")


def test_print_hides_the_controls_and_cuts_no_table(visit, report):
    page = visit(report, A4_TEXT)
    page.emulate_media(media="print")
    expect(page.locator("#search")).to_be_hidden()
    expect(page.locator("#trace svg")).to_be_visible()
    assert fits_its_width(page)


def test_sorting_and_paging(visit, report, findings):
    page = visit(report)
    lengths = [str(rows) for rows in findings.tracing.people["rows"].sort_values()]
    page.click("#people-table [data-column=rows]")
    assert column(page, "Reviews") == lengths[::-1][:10]
    page.click("#people-table [data-column=rows]")
    page.click("#people-table .next")
    assert column(page, "Reviews") == lengths[10:20]
    expect(page.locator(STATUS)).to_have_text("11 to 20 of 80")


def test_ids_stay_text_and_are_no_patterns(visit, report, awkward_ids):
    page = visit(report)
    for person in awkward_ids:
        page.fill("#search", person.upper())
        assert column(page, "Person") == [person]
        page.click(ROWS)
        expect(page.locator("#name")).to_have_text(person)
    assert page.locator("#people td b, #name *, img[src=x]").count() == 0
    page.fill("#search", "nobody")
    expect(page.locator(STATUS)).to_have_text("Nothing matches.")
    expect(page.locator("#chosen")).to_be_hidden()


def test_choosing_a_person_draws_their_own_trace_and_band(visit, report, findings):
    person = findings.tracing.people.nsmallest(1, "ability")["person"].item()
    rows = findings.reading.table.query("person == @person").sort_values(["time", "item"])
    trace = findings.tracing.trace.loc[rows.index]
    page = visit(report)
    page.fill("#search", person)
    page.locator(f"{ROWS} button").press("Enter")

    grid = page.locator("#trace .grid")
    zero, one = (float(line.get_attribute("y1")) for line in (grid.first, grid.last))

    def heights(shape):
        points = page.locator(f"#trace {shape}").get_attribute("points").split()
        return [(float(point.split(",")[1]) - zero) / (one - zero) for point in points]

    band = [*trace["mastery_next_low"], *trace["mastery_next_high"][::-1]]
    np.testing.assert_allclose(heights("polyline"), trace["mastery_next"], atol=ROUNDING)
    np.testing.assert_allclose(heights("polygon"), band, atol=ROUNDING)
    expect(page.locator("#trace circle")).to_have_count(int((rows["votes"] >= 5).sum()))
    strongest = findings.subskills.profiles.loc[person].max()
    expect(page.locator("#profile text").nth(1)).to_have_text(f"{strongest:.2f}")


def test_problems_and_skipped_stages_are_said_in_their_places(
    visit, findings, tmp_path, monkeypatch
):
    monkeypatch.setitem(findings.tracing.best.record, "problems", ["It did <b>not</b> converge."])
    stages = {
        "Fitting the linear regression": "helpfulness",
        "Fitting the context regression": "helpfulness",
        "Comparing models on held-out people": "models",
        "Tracing the regression's scores": "curves",
        "Tracing sub-skills": "subskills",
        "Checking the best model": "checks",
    }
    assert stages.items() <= findings.sections.items()
    skipped = {stage: f"Reason {number}." for number, stage in enumerate(stages)}
    thin = Findings(
        findings.reading, 1, 5, False, 0, tracing=findings.tracing, skipped=skipped, sections=stages
    )
    write_report(thin, tmp_path / "thin.html")
    page = visit(tmp_path / "thin.html", PHONE)
    expect(page.locator("#answer .warning")).to_be_in_viewport(ratio=1)
    expect(page.locator("#answer .warning")).to_contain_text("It did <b>not</b> converge.")
    for stage, section in stages.items():
        expect(page.locator(f"#{section} .note", has_text=skipped[stage])).to_be_visible()


def test_a_page_with_no_tracer(visit, findings, tmp_path):
    skipped = {"Tracing with gaussian + learning": "No row has enough votes."}
    write_report(
        Findings(
            findings.reading, 1, 5, skipped=skipped, sections=dict.fromkeys(skipped, "models")
        ),
        tmp_path / "bare.html",
    )
    page = visit(tmp_path / "bare.html")
    expect(page.locator("#models")).to_contain_text("No row has enough votes.")
    assert page.locator("#people").count() == 0


def test_a_person_has_a_row_for_each_skill(visit, findings, tmp_path):
    table = findings.reading.table
    table = table.assign(skill=np.resize(["<i>a</i>", "$b$"], len(table)))
    fit = findings.tracing.best
    found = tracing_alone(findings, table, people=fit.people(table), trace=fit.predict(table))
    write_report(found, tmp_path / "skills.html")
    page = visit(tmp_path / "skills.html")
    page.fill("#search", "$x$")
    assert sorted(column(page, "Skill")) == ["$b$", "<i>a</i>"]


def test_a_million_scores_are_all_traced_in_a_page_that_can_be_sent(visit, findings, tmp_path):
    count, length, rng = 100_000, 10, np.random.default_rng(0)
    ids = np.sort([f"{number:014X}" for number in rng.integers(16**14, size=count)])
    table = pd.DataFrame({"person": ids.repeat(length), "score": rng.random(count * length)})
    people = findings.tracing.people.sample(count, replace=True, random_state=0, ignore_index=True)
    # Noise in every figure, so that compression has no more help than on real data.
    people[["ability_low", "ability", "ability_high"]] = np.sort(rng.random((count, 3)))
    people = people.assign(person=ids, rows=length, rank=count * (1 - people["ability"]))
    names = ["mastery_next_low", "mastery_next", "mastery_next_high"]
    trace = pd.DataFrame(np.sort(rng.random((len(table), 3))), columns=names).assign(log_score=0)
    write_report(tracing_alone(findings, table, people=people, trace=trace), tmp_path / "big.html")
    assert (tmp_path / "big.html").stat().st_size < LARGEST_PAGE

    page = visit(tmp_path / "big.html")
    expect(page.locator("#people p.note")).to_have_count(0)
    middle = people["ability"].sort_values().index[count // 2]
    page.fill("#search", ids[middle])
    expect(page.locator("#name")).to_have_text(ids[middle])
    heights = page.locator("#trace circle").evaluate_all("all => all.map(c => c.cy.baseVal.value)")
    assert np.corrcoef(heights, table["score"][table["person"] == ids[middle]])[0, 1] < -0.999


def test_an_estimate_lies_within_its_interval(visit, findings, tmp_path):
    skewed = {"ability": 0.9994, "ability_low": 0.9996, "ability_high": 1.0}
    people = findings.tracing.people.assign(**skewed, rank=18.6, rank_low=1, rank_high=18)
    write_report(
        tracing_alone(findings, findings.reading.table, people=people), tmp_path / "a.html"
    )
    said = visit(tmp_path / "a.html").inner_text("#standing")
    assert "0.999 (0.999 to 1.000)" in said
    assert "Rank 19 (1 to 19)" in said
    assert interval(*skewed.values()) == "0.999 (0.999 to 1.000)"


@pytest.mark.parametrize("name", ["ability", "mastery"])
def test_sorting_sees_past_the_rounding(visit, findings, tmp_path, name):
    people = findings.tracing.people
    people = people.assign(**{name: 0.5 + 1e-6 * np.random.default_rng(0).random(len(people))})
    write_report(
        tracing_alone(findings, findings.reading.table, people=people), tmp_path / "a.html"
    )
    page = visit(tmp_path / "a.html")
    page.click("#people-table [data-column=rows]")
    for ascending in (False, True):
        page.click(f"#people-table [data-column={name}]")
        expected = people.sort_values(name, ascending=ascending)["person"][:10]
        assert column(page, "Person") == list(expected)


def test_a_failed_check_is_on_the_first_screen_and_beside_its_figure(visit, findings, tmp_path):
    curves = findings.contest.calibration
    contest = replace(findings.contest, calibration=curves.assign(covered=curves["nominal"] ** 3))
    write_report(replace(findings, contest=contest), tmp_path / "failed.html")
    page = visit(tmp_path / "failed.html", PHONE)
    expect(page.locator("#answer li", has_text="intervals are too narrow")).to_be_in_viewport()
    figure = page.locator("#checks figure", has_text="Calibration of intervals")
    expect(figure).to_contain_text("Failed. Forecast intervals are too narrow")
    expect(page.locator("#checks .result")).to_have_count(6)


def test_log_scores_of_different_emissions_never_share_a_table(findings):
    comparison = findings.contest.reporting.copy()
    comparison.loc["gaussian + static", "emission"] = "votes"
    tables = comparison_tables(comparison)
    assert list(tables["votes"].index) == ["gaussian + static"]
    assert "gaussian + static" not in tables["gaussian"].index
