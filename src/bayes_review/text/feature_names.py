"""What to call a feature, for a reader who has not read the manual."""

_MEASURES = {
    "polarity": "positive tone",
    "spelling": "misspelling rate",
    "fog": "difficulty (FOG)",
    "flesch": "ease (Flesch)",
    "ari": "difficulty (ARI)",
    "cli": "difficulty (CLI)",
}
_FEATURES = {
    "deviation": "distance from item's rating",
    "signed_deviation": "rating minus item's rating",
    "item_mean": "item's mean rating",
    "item_reviews": "reviews of the item",
    "days_since_first": "days since first review",
    "earlier_share": "share of reviews before it",
    "votes": "number of votes",
    "age": "age in days",
}


def feature_name(feature: str) -> str:
    """A feature in words. A user's own column keeps its name."""
    if feature.endswith("_missing"):
        return f"{feature_name(feature.removesuffix('_missing'))} missing"
    field, _, measure = feature.partition("_")
    if field in ("text", "summary") and measure:
        return f"{field} {_MEASURES.get(measure, measure)}"
    return _FEATURES.get(feature, feature)
