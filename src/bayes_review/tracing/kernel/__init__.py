"""The compiled forward-backward recursion."""
