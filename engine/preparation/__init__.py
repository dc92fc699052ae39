"""The training data that every method starts from, and the features that a panel measures."""
