"""Everything that runs Git. Import the module you need: only `data` loads GitPython, on first use."""
