"""Commands that act on a profile from outside a launch: grants, keys, checkpoints, installing, import and status."""
