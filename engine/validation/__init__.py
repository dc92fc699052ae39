"""Out-of-fold scores, and whether they beat chance."""
