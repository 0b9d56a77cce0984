"""How fast bayes-review is, beside its peers and at scale. Run `python -m benchmarks --help`."""
