"""Joins what the sources read into the records that validators name."""
