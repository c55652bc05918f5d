"""A command-line doctor for repositories that coding agents work in."""

__version__ = "0.3.0"
