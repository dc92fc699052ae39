"""The commands that need no dashboard. Importing a module of this package adds its commands."""
