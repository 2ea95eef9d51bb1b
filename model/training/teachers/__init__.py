"""Pretrained networks that the small one learns from. They serve only for training."""
