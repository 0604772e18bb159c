"""Adapters for training and evaluation libraries. Each needs the extra of its name."""
