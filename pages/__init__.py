"""The dashboard's pages: layout and thin callbacks."""
