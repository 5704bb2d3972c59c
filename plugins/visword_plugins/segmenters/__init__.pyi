from .felzenszwalb import Felzenszwalb as Felzenszwalb
from .hierarchy import Hierarchy as Hierarchy
from .mean_shift import MeanShift as MeanShift
from .ncut import NCut as NCut
from .potts import Potts as Potts
from .slic import SLIC as SLIC
from .supervoxel import Supervoxel as Supervoxel
from .watershed import Watershed as Watershed
