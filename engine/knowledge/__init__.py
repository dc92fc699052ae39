"""Prior knowledge: gene identities, networks and gene sets."""
