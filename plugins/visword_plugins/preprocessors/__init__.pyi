from .blur import Blur as Blur
from .clahe import CLAHE as CLAHE
from .mask import Mask as Mask
from .resize import Resize as Resize
