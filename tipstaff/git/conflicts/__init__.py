"""Trial merges, which tell where branches would conflict."""
