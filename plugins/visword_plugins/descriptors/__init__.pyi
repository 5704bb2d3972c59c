from .color import Color as Color
from .dense_sift import DenseSIFT as DenseSIFT
from .distinct_sift import DistinctSIFT as DistinctSIFT
from .hog import HOG as HOG
from .lbp import LBP as LBP
from .orb import ORB as ORB
from .sift import SIFT as SIFT
from .spectrum import Spectrum as Spectrum
