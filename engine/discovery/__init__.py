"""One fit, from training samples to a frozen panel, and the estimators that make one."""
