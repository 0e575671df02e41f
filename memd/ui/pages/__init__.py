"""What each page reads and each button does."""
