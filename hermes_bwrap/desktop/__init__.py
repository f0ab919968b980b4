"""The launcher's use of the desktop's services: links, notifications, sound, the keyring and menu entries."""
