import numpy as np
import pytest
import xarray as xr

import bayes_review as br
from bayes_review.inference.storage import FORMAT


@pytest.fixture(scope="module")
def fit():
    return br.Tracer().fit(br.simulate_scores(30, seed=0), "heuristic", seed=3, threshold=0.6)


@pytest.fixture
def path(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    return tmp_path / "fit.nc"


def rewrite(path, change):
    tree = xr.load_datatree(path)
    change(tree)
    tree.to_netcdf(path, engine="h5netcdf")


def test_a_saved_fit_describes_itself_and_can_be_saved_over(fit, path):
    br.load(path).save(path)
    loaded = br.load(path)
    assert loaded.posterior.identical(fit.posterior)
    assert (loaded.record["seed"], loaded.parameters) == (3, fit.parameters)
    assert {"pymc", "bayes-review"} <= set(loaded.record["versions"])


def test_a_newer_format_is_refused(path):
    rewrite(path, lambda tree: tree.attrs.update(format=FORMAT + 1))
    with pytest.raises(br.InputError, match="Upgrade"):
        br.load(path)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_file_cut_short_is_refused(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(br.InputError, match="damaged"):
        br.load(path)


def test_one_changed_draw_is_noticed(fit, path):
    draw = fit.posterior["learn"].to_numpy()[0, 100]
    path.write_bytes(path.read_bytes().replace(draw.tobytes(), np.float64(0.5).tobytes()))
    with pytest.raises(br.InputError, match="damaged"):
        br.load(path)


def test_another_programs_file_is_refused(path):
    rewrite(path, lambda tree: tree.attrs.clear())
    with pytest.raises(br.InputError, match="not saved by bayes-review"):
        br.load(path)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(br.InputError, match="There is no file"):
        br.load(tmp_path / "absent.nc")
