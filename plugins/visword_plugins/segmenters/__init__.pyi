from .felzenszwalb import Felzenszwalb as Felzenszwalb
from .hierarchy import Hierarchy as Hierarchy
from .mean_shift import MeanShift as MeanShift
from .ncut import NCut as NCut
from .slic import SLIC as SLIC
from .watershed import Watershed as Watershed
