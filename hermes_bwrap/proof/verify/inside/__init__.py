"""What a probe can try. Each module is sent to it as text, and needs only the system's Python."""
