"""The frozen panel, with its record of what the training samples looked like."""
