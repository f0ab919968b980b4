"""The panel: a window for all that the commands do. `gtk/` draws it, and the question window too."""
