"""What runs a model: the CPU, CUDA or analytical features, and the choice among them."""
