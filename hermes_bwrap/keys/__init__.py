"""Held keys outside the sandboxes: their list, their values, their placeholders and a launch's certificates."""
