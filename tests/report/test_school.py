"""A page with named skills, long ids and a skipped stage, used as a teacher would."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from bayes_review.data.read import read
from bayes_review.evaluation.decisions import standing
from bayes_review.evaluation.findings import Findings
from bayes_review.report import directory
from bayes_review.report.page import write_report
from bayes_review.tracing.tracer import Tracer
from bayes_review.workflows.score_stages import study_tracers

PHONE = {"width": 360, "height": 740}
LONG = "student.with.a.very.long.address.indeed@a-school-far-away.example/#&="
PEOPLE = [f"{LONG}{number}" for number in (1, 2, *range(10, 22))]  # too few to hold any out
SKILLS = {"Adding <b>fractions</b> & decimals": 2.0, "6": 0.0, "16": -0.5, "Unit 6": -1.5}
HARDEST = next(iter(SKILLS))
ROWS = "#people-table tbody tr"


@pytest.fixture(scope="module")
def with_levels(tmp_path_factory):
    rng = np.random.default_rng(0)
    log = pd.MultiIndex.from_product([PEOPLE, SKILLS, range(12)], names=["person", "skill", "n"])
    log = log.to_frame(index=False)
    ability = dict(zip(PEOPLE, np.linspace(-2, 2, len(PEOPLE)), strict=True))
    odds = log["person"].map(ability) - log["skill"].map(SKILLS) + 0.1 * log["n"]
    log["item"] = log["skill"] + ", question " + log.pop("n").astype(str)
    log["score"] = 1 * (rng.logistic(size=len(log)) < odds)
    path = tmp_path_factory.mktemp("school") / "log.csv"
    log.assign(time=np.arange(len(log))).to_csv(path, index=False)
    found = Findings(read(path), seed=1, min_votes=5)
    study_tracers(found, [Tracer("binary", groups=False)], "laplace")
    return found


@pytest.fixture(scope="module")
def school(with_levels):
    table = with_levels.table
    fit = Tracer("binary", "continuous").fit(table, seed=1)
    results = {"best": fit, "people": fit.people(table), "trace": fit.predict(table)}
    return replace(with_levels, tracing=replace(with_levels.tracing, **results))


@pytest.fixture(scope="module")
def path(school, tmp_path_factory):
    path = tmp_path_factory.mktemp("school") / "report.html"
    write_report(school, path)
    return path


def column(page, table, name):
    names = page.locator(f"#{table} th").evaluate_all("all => all.map(h => h.dataset.column)")
    expect(page.locator(f"#{table} td").first).to_be_visible()
    return page.locator(f"#{table} td:nth-child({names.index(name) + 1})").all_inner_texts()


def test_the_skipped_stage_says_why(visit, path):
    page = visit(path)
    expect(page.locator("#answer")).to_contain_text("could not run")
    expect(page.locator("#models .note")).to_contain_text("at least 15")


def test_exact_matches_come_first_and_the_panel_follows(visit, path):
    page = visit(path)
    page.fill("#search", PEOPLE[0])  # the weakest, whose id starts ten others
    assert column(page, "people-table", "person")[:4] == [PEOPLE[0]] * 4
    expect(page.locator("#people-table [role=status]")).to_contain_text("44, with 4 exact")
    expect(page.locator("#name")).to_contain_text(f"{PEOPLE[0]}, in skill")
    page.fill("#search", "6")
    assert set(column(page, "people-table", "skill")) == {"6"}


def test_a_filter_by_skill(visit, path, school):
    page = visit(path)
    assert page.locator("#skill-filter option").all_inner_texts()[1:3] == ["6", "16"]
    page.select_option("#skill-filter", label=HARDEST)
    people = school.tracing.people.query("skill == @HARDEST").nlargest(10, "ability")
    assert column(page, "people-table", "person") == list(people["person"])
    expect(page.locator("#name")).to_have_text(f"{people['person'].iloc[0]}, in skill {HARDEST}")


@pytest.mark.parametrize("side", ["above", "below"])
def test_those_counted_in_the_answer_are_those_marked(visit, path, school, side):
    people = school.tracing.people
    marked = people[standing(people) == side]
    page = visit(path)
    page.click(f"#answer dd a:text('{side}')")
    expect(page.locator("#people-table [role=status]")).to_contain_text(f"of {len(marked)}")
    assert {mark.split()[1] for mark in column(page, "people-table", "standing")} == {side}
    skill = marked.nlargest(1, "ability")["skill"].item()
    average = people.loc[people["skill"] == skill, "ability"].mean()
    expect(page.locator("#standing")).to_contain_text(
        f"{side} the skill's average of {average:.3f}"
    )


def test_a_persons_skills_stand_together_and_a_link_reopens_one(visit, path, school):
    page = visit(path)
    page.fill("#search", PEOPLE[1])
    assert set(column(page, "own-skills", "skill")) == set(SKILLS)
    page.locator("#own-skills tbody tr", has_text="fractions").click()
    fragment = page.get_attribute("#link", "href")
    assert page.url.endswith(fragment)

    page = visit(path, fragment=fragment)
    expect(page.locator("#name")).to_have_text(f"{PEOPLE[1]}, in skill {HARDEST}")
    expect(page.locator("#name")).to_be_in_viewport()
    table = school.reading.table
    own = school.tracing.trace[(table["person"] == PEOPLE[1]) & (table["skill"] == HARDEST)]
    points = page.get_attribute("#trace polyline", "points").split()
    heights = [(215 - float(point.split(",")[1])) / 205 for point in points]
    np.testing.assert_allclose(heights, own["ability"], atol=0.0051)


def test_a_link_to_a_stranger_shows_nobody_else(visit, path):
    expect(visit(path, fragment="#person=student").locator("#chosen")).to_be_hidden()


def test_skills_and_items_sort_by_their_figures(visit, path, school):
    page, fit = visit(path), school.tracing.best
    skills = fit.skills().set_index("skill")
    assert column(page, "skill-table", "skill")[0] == HARDEST
    mean, low, high = skills.loc[HARDEST, ["difficulty", "difficulty_low", "difficulty_high"]]
    assert column(page, "skill-table", "difficulty")[0] == f"{mean:.2f} ({low:.2f} to {high:.2f})"
    assert set(column(page, "skill-table", "rows")) == {str(12 * len(PEOPLE))}
    page.click("#skill-table [data-column=gain]")
    assert column(page, "skill-table", "skill") == list(skills.nlargest(4, "gain").index)
    page.click("#skill-table [data-column=skill]")
    assert column(page, "skill-table", "skill")[:2] == ["6", "16"]
    assert column(page, "item-table", "item") == list(
        fit.items().nlargest(10, "difficulty")["item"]
    )
    page.fill("#item-search", "6, question 1")
    assert column(page, "item-table", "item")[0] == "6, question 1"


def test_a_model_with_levels_has_difficulties_too(visit, with_levels, tmp_path):
    write_report(with_levels, tmp_path / "levels.html")
    assert column(visit(tmp_path / "levels.html"), "skill-table", "skill")[0] == HARDEST


def test_on_a_phone_the_whole_id_stays_in_view(visit, path):
    page = visit(path, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    person, last = page.locator(f"{ROWS} td").first, page.locator(f"{ROWS} td:last-child").first
    last.scroll_into_view_if_needed()
    assert page.locator("#people-table .scroll").evaluate("table => table.scrollLeft") > 0
    expect(person).to_be_in_viewport(ratio=0.95)
    assert person.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    assert person.bounding_box()["width"] < PHONE["width"] / 2


@pytest.mark.parametrize(
    "control",
    [
        "#people-table .next",
        "#people-table [data-column=rank] button",
        f"{ROWS}:nth-child(2) button",
        "#own-skills tbody tr:nth-child(3) button",
    ],
)
def test_the_keyboard_keeps_its_place(visit, path, control):
    page = visit(path, PHONE)
    before = page.inner_text("#people")
    page.focus(control)
    for _ in range(7):  # past the last page
        page.keyboard.press("Enter")
    assert page.inner_text("#people") != before
    expect(page.locator(control)).to_be_focused()
    expect(page.locator(control)).to_be_in_viewport()


def test_past_the_limit_a_person_has_all_their_traces_or_none(visit, school, tmp_path, monkeypatch):
    monkeypatch.setattr(directory, "MOST_ROWS", 200)
    write_report(school, tmp_path / "large.html")
    page = visit(tmp_path / "large.html")
    expect(page.locator("#people p.note")).to_contain_text("traces of 16 of the 56")
    expect(page.locator("#trace circle")).to_have_count(12)
    page.fill("#search", PEOPLE[7])
    expect(page.locator("#standing")).to_contain_text("This trace is not in the page.")
    expect(page.locator("#trace")).to_be_hidden()
