"""`doctor`, `explain` and `verify`: tell users whether their sandboxes can run, what they get, and that they hold."""
