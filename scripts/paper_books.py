"""The paper's regression and tracings, on the table of features published with its program.

python scripts/paper_books.py paper_books_features.csv
"""

import argparse

import pandas as pd

from bayes_review.paper.folds import MODEL, RANDOM, VOTES
from bayes_review.paper.protocol import Protocol
from bayes_review.paper.study import regression_tables, threshold_table, tracing_tables
from bayes_review.progress import show_progress


def read_books(path: str) -> tuple[pd.DataFrame, Protocol]:
    """The file names no reviewers. A new one starts wherever the date goes back."""
    table = pd.read_csv(path).rename(columns={"expected": "score"})
    date = pd.to_datetime(table.pop("problem").str[:10])
    protocol = Protocol(features=tuple(table.columns.drop("score")))
    return protocol.arrange(table.assign(person=(date < date.shift()).cumsum())), protocol


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    reviews, protocol = read_books(parser.parse_args().file)
    with show_progress():
        tables = regression_tables(reviews, protocol) | tracing_tables(reviews, protocol)
        tables["thresholds"] = threshold_table(reviews, protocol)
    tables["parameters"] = tables["parameters"].query(f"tracing in {[VOTES, RANDOM, MODEL]}")

    print(f"{len(reviews):,} reviews in {reviews['person'].nunique():,} sequences")
    for name in ("regressions", "weights", "parameters", "mastery", "knowledge_rmse", "thresholds"):
        print(f"\n{name}\n{tables[name].round(4).to_string(index=False)}")


if __name__ == "__main__":
    main()
