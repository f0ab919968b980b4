"""The X gate, between Weston and the X server. Only gate.py does I/O."""
