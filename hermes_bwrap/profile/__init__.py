"""Profiles: their values, how they are read, and the apps they name.

Permissions add keys, so a whole profile is loaded by `permissions.registry.load_profile`.
"""
