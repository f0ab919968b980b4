"""The user's projects: their checkpoints and their private git. Git and all that reads a project run in a sandbox."""
