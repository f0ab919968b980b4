"""Start, supervise and end sandboxes. `session` is a launch with a window; `exec_command` and `shell` have none."""
