"""From a cohort to a task: its patients, reference, confounders and folds. Nothing here chooses a gene."""
