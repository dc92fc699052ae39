"""The kinds of expression file. Each module says how one is recognised and read, and what scale it implies."""
