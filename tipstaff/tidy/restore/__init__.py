"""Brings back saved work, and leaves newer work as it is."""
