"""The backend that runs the agent in a Podman or Docker container."""
