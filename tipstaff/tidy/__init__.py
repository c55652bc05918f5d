"""Saving work before it is removed, pruning what has landed, and bringing saved work back."""
