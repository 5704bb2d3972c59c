from .vq import VQ as VQ
