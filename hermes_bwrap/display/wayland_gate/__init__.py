"""The Wayland gate, between the app and Weston. Only gate.py does I/O."""
