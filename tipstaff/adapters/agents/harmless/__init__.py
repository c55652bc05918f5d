"""Reduces a tool call to what is known to be harmless. Nothing else of it is stored or sent."""
