"""A cohort as it was read, and what the user says about its columns."""
