from .dog import DoG as DoG
from .grid import Grid as Grid
from .harris import Harris as Harris
from .mser import MSER as MSER
from .orb import ORB as ORB
