"""The HTTP client that the forges and the hub share."""
