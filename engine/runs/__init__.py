"""Requests, run folders and the jobs that fill them."""
