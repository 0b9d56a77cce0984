"""How models and fits show themselves in a notebook."""

from collections.abc import Sequence
from html import escape

import pandas as pd


def card(title: str, table: pd.DataFrame, warnings: Sequence[str] = ()) -> str:
    doubts = "".join(f"<p><b>Warning:</b> {escape(warning)}</p>" for warning in warnings)
    cells = table.to_html(float_format="{:.3f}".format, border=0, na_rep="")
    return f"<div><p><code>{escape(title)}</code></p>{doubts}{cells}</div>"
