from .dense_sift import DenseSIFT as DenseSIFT
from .sift import SIFT as SIFT
