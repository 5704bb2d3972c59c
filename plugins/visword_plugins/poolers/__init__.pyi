from .pyramid import Pyramid as Pyramid
from .whole import Avg as Avg
from .whole import Max as Max
