"""Recovers the work that nobody saved from the clients' transcripts.

`scan` finds the sessions and outlines them. `chains` decides which belong together, and what a save covers.
`excerpt` then reads the few that are shown, for their words.
"""
