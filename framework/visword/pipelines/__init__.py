"""Pipelines: components put to work on images."""
