"""Sending and fetching: all that a call does with the data repository's remote."""
