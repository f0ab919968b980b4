"""The programs that read a folder, run git on the store, and put files back. They run in a sandbox."""
