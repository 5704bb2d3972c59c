"""Why a model gives an image its score."""
