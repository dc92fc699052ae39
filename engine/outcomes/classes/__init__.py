"""Classes as an outcome: the logistic model, the AUC and the scores of calls."""
