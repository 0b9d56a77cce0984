"""What a set of reviews says about each item."""

import pandas as pd


def item_statistics(reviews: pd.DataFrame) -> pd.DataFrame:
    """Per item: `mean_rating`, and the numbers of `ratings` and `reviews`."""
    return reviews.groupby("item").agg(
        mean_rating=("rating", "mean"),
        ratings=("rating", "count"),
        reviews=("rating", "size"),
    )
