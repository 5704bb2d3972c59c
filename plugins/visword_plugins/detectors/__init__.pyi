from .dog import DoG as DoG
from .grid import Grid as Grid
