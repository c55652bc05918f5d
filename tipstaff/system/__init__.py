"""Running programs, HTTP and progress."""
