"""The data folder: stored cohorts, jobs, their history and scored samples."""
