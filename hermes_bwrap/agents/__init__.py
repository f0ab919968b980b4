"""The agents that can be launched. The rest of the package reaches one only through `registry`."""
