"""The ways to put a question to a judge: a vendor's own program, or an OpenAI-compatible server."""
