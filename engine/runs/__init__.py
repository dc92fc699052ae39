"""A whole run or comparison, from its request to its folder."""
