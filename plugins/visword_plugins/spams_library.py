"""The SPAMS library, which is optional because it is under the GPL."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from visword import RecipeError

#: SPAMS's name for the penalised form of the lasso.
PENALISED = 2

_CURE = 'Run `pip install ".[spams]"` in a clone of visword, or use the coder `sparse` and the vocabulary `dictionary`.'


def require_spams() -> None:
    """Fail if SPAMS is not installed, without the cost of importing it."""
    if find_spec("spams") is None:
        raise RecipeError(f"the SPAMS library is not installed. {_CURE}") from ModuleNotFoundError("spams")


def import_spams() -> ModuleType:
    try:
        return import_module("spams")
    except ImportError as error:
        raise RecipeError(f"the SPAMS library does not load ({error}). {_CURE}") from error
