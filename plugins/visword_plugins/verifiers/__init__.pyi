from .ransac import RANSAC as RANSAC
