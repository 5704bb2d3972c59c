from .bandwidth import estimate_bandwidth as estimate_bandwidth
from .mean_shift import MeanShift as MeanShift
from .parzen import Parzen as Parzen
from .pixels import mean_shift_filter as mean_shift_filter
