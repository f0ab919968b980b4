"""The store of checkpoints. `store` decides and keeps the list; the programs in `inside` read and write the files."""
