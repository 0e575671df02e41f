"""Recall: searching for candidates, ranking them and answering."""
