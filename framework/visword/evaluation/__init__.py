"""Splits, scores and the protocols that join them."""
