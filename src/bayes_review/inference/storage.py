"""The netCDF file that fits and live states are saved in."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayes_review.data.output import at_home, whole_file
from bayes_review.errors import InputError

FORMAT = 2
RECORD = "bayes_review"  # the root attribute that holds a fit's description, as JSON


def record_of(tree: xr.DataTree) -> dict[str, Any]:
    return json.loads(tree.attrs[RECORD])


def save_tree(tree: xr.DataTree, path: str | Path) -> None:
    """Write a described tree, whole or not at all."""
    stamped = tree.copy()
    stamped.attrs = {**tree.attrs, "format": FORMAT, "checksum": _checksum(tree)}
    # Made in memory first: HDF5 does not survive a full disk, and Python does.
    content = stamped.to_netcdf(engine="h5netcdf")
    with whole_file(Path(path)) as temporary:
        temporary.write_bytes(content)


def load_tree(path: str | Path) -> xr.DataTree:
    """Read what `save_tree` wrote, refusing a file that is newer, damaged or something else."""
    if not (path := at_home(path)).is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    damaged = f"{path} is damaged, or was not saved by bayes-review. Restore it or fit again."
    try:
        tree = xr.load_datatree(path, engine="h5netcdf")
        version = int(tree.attrs["format"])
    except Exception as error:  # HDF5 reports damage with many kinds of exception
        raise InputError(damaged) from error
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this bayes-review reads up to {FORMAT}. "
            "Upgrade bayes-review to open it."
        )
    if tree.attrs.get("checksum") != _checksum(tree):
        raise InputError(damaged)
    if version < 2:
        _from_format_1(tree)
    return tree


def _from_format_1(tree: xr.DataTree) -> None:
    for node in tree.subtree:
        if "last_day" in node.data_vars:
            node["plain_days"] = 1  # every numeric time was taken as a number of days
    record = record_of(tree)
    if "live" in tree:
        # A history's group was not kept. Where it is not the skill, the population's stands in.
        labels = record["encoding"]["group_labels"]
        places = {label: place for place, label in enumerate(labels)}
        tree["live/group"] = xr.DataArray(
            [places.get(skill, len(labels)) for skill in np.array(tree["live/skill"])],
            dims="history",
        ).astype(int)
    if record.get("encoding", {}).get("group_column"):
        # Default priors had no limits, and naming a prior is what lifts them.
        named: dict[str, Any] = {
            name: {}
            for name in map(str, tree["posterior"].data_vars)
            if f"{name}_scale" in tree["posterior"]
        }
        record["model"]["priors"] = named | record["model"]["priors"]
        tree.attrs[RECORD] = json.dumps(record)


def _checksum(tree: xr.DataTree) -> str:
    """A hash of the description and of every value, whatever type netCDF stores it as."""
    digest = hashlib.sha256(str(tree.attrs.get(RECORD)).encode())
    for node in sorted(tree.subtree, key=lambda node: node.path):
        variables = node.to_dataset(inherit=False).variables
        for name in sorted(variables, key=str):
            values = variables[name].to_numpy()
            digest.update(f"{node.path}/{name}".encode())
            if values.dtype.kind in "OUT":
                digest.update(json.dumps(values.tolist()).encode())
            elif values.dtype.kind == "M":
                digest.update(values.astype("<M8[s]").tobytes())
            else:
                digest.update(np.nan_to_num(values.astype("<f8"), nan=np.inf).tobytes())
    return digest.hexdigest()
