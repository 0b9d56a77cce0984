import base64
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from bayes_review.report import figures
from bayes_review.report.html import image, number
from bayes_review.tracing.tracer import Tracer

WEIGHTS = pd.DataFrame(
    {"mean": [-1.0, 2.0], "low": [-2.0, 1.0], "high": [0.5, 3.0]}, [r"$\notacommand$", "<b>x</b>"]
)


@pytest.fixture
def ax():
    return Figure().subplots()


def arguments(findings):
    tracing, contest, fits = findings.tracing, findings.contest, findings.regressions.fits
    scores, trace = findings.reading.table["score"][:9], tracing.trace[:9]
    return {
        "plot_calibration": [contest.calibration],
        "plot_chains": [tracing.reference, "learn"],
        "plot_comparison": [contest.reporting],
        "plot_effect": [fits["context"], "text_length"],
        "plot_four_curves": [scores, scores, trace, trace],
        "plot_likelihood_ratio": [tracing.reference],
        "plot_parameters": [tracing.parameters],
        "plot_predictive_check": [findings.predictive_checks, "share of rows by score"],
        "plot_profiles": [findings.subskills.profiles],
        "plot_ranking": [tracing.people],
        "plot_reliability": [contest.reliability],
        "plot_skill": [tracing.people],
        "plot_subskills": [findings.subskills.features],
        "plot_trace": [scores, trace],
        "plot_verdict": [findings.verdict],
        "plot_weights": [fits["linear"]],
    }


@pytest.mark.parametrize("name", figures.__all__)
def test_each_figure_draws_on_the_given_axes_alone(findings, ax, name):
    open_figures = plt.get_fignums()
    assert getattr(figures, name)(*arguments(findings)[name], ax=ax) is ax
    assert ax.has_data()
    assert plt.get_fignums() == open_figures


def test_without_axes_a_figure_is_made():
    ax = figures.plot_weights(WEIGHTS)
    assert plt.gcf() is ax.figure
    plt.close(ax.figure)


def test_each_weight_sits_by_its_own_name_which_stays_text(ax):
    figures.plot_weights(WEIGHTS, ax)
    ax.figure.draw_without_rendering()
    names = [label.get_text() for label in ax.get_yticklabels()]
    drawn = {names[int(y)]: x for line in ax.lines[:2] for x, y in line.get_xydata()}
    assert drawn == WEIGHTS["mean"].to_dict()


def test_an_inline_image_is_repeatable_svg_with_names_as_text():
    address = image(figures.plot_weights, WEIGHTS)
    svg = ElementTree.fromstring(base64.b64decode(address.partition(",")[2]))
    assert set(WEIGHTS.index) <= set(svg.itertext())
    assert address == image(figures.plot_weights, WEIGHTS)


def test_the_likelihood_ratio_marks_its_peak(ax):
    fit = Tracer().with_parameters(
        initial=0.3, learn=0.2, guess_mean=0.3, guess_sd=0.3, slip_mean=0.3, slip_sd=0.1
    )
    curve, _, turn = figures.plot_likelihood_ratio(fit, ax).lines[:3]
    assert turn.get_xdata()[0] == pytest.approx(0.75)
    assert curve.get_xdata()[curve.get_ydata().argmax()] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("abilities", "scale"),
    [
        ([0.5], "linear"),
        ([0.5, 0.5 + 1e-16], "linear"),
        ([0.01, 0.9], "linear"),
        ([0.2, 70], "log"),
    ],
)
def test_the_histogram_holds_everyone(ax, abilities, scale):
    figures.plot_skill(pd.DataFrame({"ability": abilities}), ax)
    assert sum(bar.get_height() for bar in ax.patches) == len(abilities)
    assert ax.get_xscale() == scale


def test_numbers():
    assert [number(value) for value in (12345, 0.12345, -1e-9, "a")] == [
        "12,345", "0.123", "0.000", "a",
    ]  # fmt: skip
    assert number(np.nan) == number(None) == "\N{EN DASH}"
