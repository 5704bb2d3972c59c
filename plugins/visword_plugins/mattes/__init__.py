"""Closed-form matting: the solver for alpha, and the object's own colours."""
