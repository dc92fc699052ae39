"""The evidence around a panel: statistics, networks, perturbation and enrichment."""
