"""The MCLNN: its masks, layers, normalisation and architecture."""
