"""One file or folder for each thing that a sandbox can be given. `permission` has their type, `registry` the list."""
