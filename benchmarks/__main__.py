"""Time bayes-review, and print the results as Markdown."""

import argparse
import sys

from benchmarks import release, scale
from benchmarks.features import suite as features
from benchmarks.forecasts import suite as forecasts
from benchmarks.peers import suite as peers
from benchmarks.table import machine, print_table

SUITES = {
    "peers": peers.SUITE,
    "release": release.SUITE,
    "forecasts": forecasts.SUITE,
    "features": features.SUITE,
    "scale": scale.SUITE,
}


def main() -> None:
    cases = " ".join(f"{name}: {', '.join(suite.cases)}." for name, suite in SUITES.items())
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__, epilog=cases)
    parser.add_argument("suite", nargs="?", choices=SUITES, help="by default, all of them")
    parser.add_argument(
        "--only", action="append", metavar="NAME", help="cases whose name holds this; repeatable"
    )
    parser.add_argument("--quick", action="store_true", help="small sizes, to check that it runs")
    asked = parser.parse_args()

    chosen = {
        title: {
            name: case
            for name, case in SUITES[title].cases.items()
            if any(part in name for part in asked.only or [""])
        }
        for title in ([asked.suite] if asked.suite else SUITES)
    }
    if not any(chosen.values()):
        parser.error(f"no case matches --only. The cases are, in {cases}")

    print(machine())
    if asked.quick:
        print("\nA quick run: the targets are set for larger sizes than these.")
    passed = True
    for title, selection in chosen.items():
        if selection:
            suite = SUITES[title]
            print(f"\n## {title.capitalize()}\n\n{suite.method(asked.quick)}\n")
            passed &= print_table(suite.columns(asked.quick), selection, asked.quick)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
