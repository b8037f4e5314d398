"""Readers for the clients' private transcript formats. The Stop hook loads them, so they import little."""
