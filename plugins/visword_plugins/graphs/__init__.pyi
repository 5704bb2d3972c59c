from .adjacency import from_edges as from_edges
from .spectra import NotConvergedError as NotConvergedError
from .spectra import Spectrum as Spectrum
from .spectra import eigenvectors as eigenvectors
