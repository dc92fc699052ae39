"""Building, cleaning, clustering and laying out gene networks."""
