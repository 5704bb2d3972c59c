"""Prints the reference page."""

import sys

from visword.reference.page import reference_page

sys.stdout.buffer.write(reference_page().encode())
