"""Read-only answers, gathered for the reports and the command line."""
