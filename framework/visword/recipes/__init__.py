"""Recipes: from YAML to validated components, and back."""
