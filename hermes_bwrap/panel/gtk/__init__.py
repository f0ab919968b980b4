"""The GTK programs. They run under the system's Python, so they import nothing else of this package."""
