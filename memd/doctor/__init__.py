"""The checks behind `memd doctor`. Each fault comes with its fix."""
