"""Programs that run in a sandbox, on the system's Python with its standard library alone."""
