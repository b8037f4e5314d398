"""Parcels: a worktree's unpushed code and unsaved sessions, on their way to another machine."""
