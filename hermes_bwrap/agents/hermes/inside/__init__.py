"""Programs that run inside a sandbox or a container, with the standard library alone."""
