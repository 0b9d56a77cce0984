"""The manual's examples run, its links lead somewhere, and the model cards' TOML loads."""

import gzip
import json
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import bayes_review as br

ROOT = Path(__file__).parents[1]
CARDS = sorted((ROOT / "models").glob("*-*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *CARDS]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def write_amazon_2014(path, seed):
    with gzip.open(path, "wt") as file:
        for review in br.simulate_reviews(60, seed=seed).itertuples():
            record = {
                "reviewerID": review.person,
                "asin": review.item,
                "helpful": [int(review.helpful), int(review.votes)],
                "reviewText": review.text,
                "overall": review.rating,
                "summary": review.summary,
                "unixReviewTime": int(review.time.timestamp()),
            }
            print(json.dumps(record), file=file)


# Examples that a release showed keep working. Those that still stand in the manual run once.
EXAMPLES = {
    tuple(blocks(page, "python")): page
    for page in [*sorted(ROOT.glob("tests/fixtures/released-examples/*.md")), *PAGES]
    if blocks(page, "python")
}


@pytest.mark.parametrize("page", EXAMPLES.values(), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    write_amazon_2014("reviews.json.gz", seed=1)
    write_amazon_2014("new.json.gz", seed=2)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert names["br"] is br


@pytest.mark.parametrize("page", [*PAGES, ROOT / "models/README.md"], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("card", CARDS, ids=lambda card: card.name)
def test_each_card_has_toml_that_loads(card, tmp_path):
    model = br.Tracer if card.name.startswith("tracer") else br.Helpfulness
    (example,) = blocks(card, "toml")
    (tmp_path / "model.toml").write_text(example)
    assert model.from_toml(tmp_path / "model.toml") != model()


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.name)
def test_notebooks_run_and_draw(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
