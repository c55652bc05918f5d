"""Pure analysis of what an agent did: shell commands, test output, loops and claims."""
