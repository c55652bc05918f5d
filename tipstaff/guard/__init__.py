"""Whether an agent's tool call may go ahead."""
