"""mclnn-eval: cross-validation, sweeps and their report."""
