"""Threads: the pieces of work that a project has, their rules, and which of them leads.

`catalog` finds each one's newest checkpoint, and `board` adds the unsaved sessions.
`lead` chooses among them.
"""
