from .blur import Blur as Blur
from .clahe import CLAHE as CLAHE
from .resize import Resize as Resize
