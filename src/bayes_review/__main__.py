"""`python -m bayes_review`."""

from bayes_review.cli.main import main

if __name__ == "__main__":
    main()
