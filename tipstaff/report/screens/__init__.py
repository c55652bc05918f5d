"""What a person sees on a terminal, drawn with rich. A pipe or a hook never imports this package."""
