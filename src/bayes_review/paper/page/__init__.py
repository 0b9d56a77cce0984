"""The page and the sentences of the `paper` command."""
