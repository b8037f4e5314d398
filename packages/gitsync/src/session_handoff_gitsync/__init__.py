"""Everything that runs Git. Import the module you need: GitPython loads only when Git first runs."""
