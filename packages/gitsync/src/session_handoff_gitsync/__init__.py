"""Everything that runs Git. Import the module you need. The README sorts them by job."""
