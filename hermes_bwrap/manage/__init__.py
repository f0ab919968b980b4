"""Commands that act on a profile from outside a launch: grant, revoke, install, uninstall, import, status and stop."""
