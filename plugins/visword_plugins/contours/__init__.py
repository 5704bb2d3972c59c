"""How strongly each place in an image looks like the boundary of a region."""
