"""The backend for an agent that is already running, at a Unix socket or a URL."""
