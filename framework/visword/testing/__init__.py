"""Named checks of a component against the contract of its kind. The built-ins pass the same ones.

visword.testing.check(MyCoder)

@pytest.mark.parametrize("check", visword.testing.checks("visword-mine"), ids=str)
def test_contract(check):
    check()
"""

from visword.testing.running import Check, CheckFailed, Outcome
from visword.testing.targets import check, checks

__all__ = ["Check", "CheckFailed", "Outcome", "check", "checks"]
