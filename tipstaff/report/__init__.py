"""A result or a view in, text out. Nothing here loads or prints."""
