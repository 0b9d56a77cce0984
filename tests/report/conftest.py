import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from bayes_review.data.read import read
from bayes_review.data.simulate import simulate_reviews
from bayes_review.evaluation.findings import Findings
from bayes_review.report.page import write_report
from bayes_review.text.features import with_text_measures
from bayes_review.tracing.tracer import Tracer
from bayes_review.workflows.score_stages import study_tracers
from bayes_review.workflows.text_stages import study_regressions

AWKWARD_IDS = ["<b>x</b>", "</script><img src=x>", "$x$", "{{ 7 * 7 }}", '"&amp;', "書評", "a.*"]


@pytest.fixture(scope="session")
def awkward_ids():
    return AWKWARD_IDS


@pytest.fixture(scope="session")
def findings(tmp_path_factory):
    """Every stage, on a few simulated people in shuffled rows. Vary it with `replace`."""
    reviews = simulate_reviews(80, seed=1).sample(frac=1, random_state=1)
    renamed = dict(zip(reviews["person"].unique(), AWKWARD_IDS, strict=False))
    reviews = reviews.replace({"person": renamed})
    reviews.loc[reviews.index[0], "helpful"] = 999
    path = tmp_path_factory.mktemp("private-folder") / "reviews.csv"
    reviews.drop(columns="score").to_csv(path, index=False)

    reading = read(path)
    reading = replace(reading, table=with_text_measures(reading.table))
    found = Findings(reading, seed=1, min_votes=5, simulated=True, foreign_texts=0)
    study_tracers(found, [Tracer(), Tracer(dynamics="static")], "nuts")
    study_regressions(found, "lexicon")
    assert not found.skipped
    return found


@pytest.fixture(scope="session")
def report(findings, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(findings, path)
    return path


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        reason = "chromium is not on PATH: install it to test the report in a browser"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return path


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a report offline, and afterwards requires no error and no request for another file."""
    context, faults = browser.new_context(offline=True), []

    def visit(path, size=None, fragment=""):
        page = context.new_page()
        page.set_viewport_size(size or {"width": 1280, "height": 800})
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        own = (path.as_uri(), "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request))
        page.goto(path.as_uri() + fragment)
        if page.locator("#people").count():
            page.wait_for_selector("#people-table tbody tr")
        return page

    yield visit
    context.close()
    assert not faults
