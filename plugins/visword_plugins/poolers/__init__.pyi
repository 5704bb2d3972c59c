from .pyramid import Pyramid as Pyramid
from .regions import Regions as Regions
from .whole import Avg as Avg
from .whole import Max as Max
