"""Adds Session Handoff to the clients' settings, and takes it out again.

Each module uses only those below it:

- `installer`: all the files of the chosen clients, and the report.
- `changes`: one file, with its backup.
- `entries`: one entry in a file's document.
- `invocation`: our command, as an entry spells it.
- `formats` and `jsonc`: from a file's bytes to a document, and back.
- `documents`: reaching into a document.
"""
