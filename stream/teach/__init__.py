"""Teaching a model new sounds, and correcting its mistakes. docs/teaching.md is the guide."""
