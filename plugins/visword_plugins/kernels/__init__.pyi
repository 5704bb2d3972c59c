from .chi2 import Chi2 as Chi2
from .hellinger import Hellinger as Hellinger
from .intersection import Intersection as Intersection
from .linear import Linear as Linear
from .rbf import RBF as RBF
