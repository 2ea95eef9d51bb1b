"""mclnn-eval's scorer and report, and cross-validation."""
