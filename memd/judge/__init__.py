"""The learned judge: whether a new memory repeats an older one, replaces it, or neither."""
