"""The write path: prepare a text, find its neighbours, judge them, and commit."""
