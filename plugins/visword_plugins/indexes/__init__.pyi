from .asmk import ASMK as ASMK
from .inverted import Inverted as Inverted
