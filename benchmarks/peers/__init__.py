"""The same jobs done by bayes-review and by other libraries, in one run."""
