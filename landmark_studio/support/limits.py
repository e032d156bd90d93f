"""Sizes beyond which input is refused, so that a damaged file cannot exhaust the memory.

All of them lie well above real use.
"""

MAX_PIXELS = 500_000_000  # in one image
MAX_IMAGE_BYTES = 2**31 - 1  # the most that OpenCV decodes from memory
MAX_SET_FILE_BYTES = 2**30  # a label file for a whole data set
MAX_IMAGE_FILE_BYTES = 2**28  # a label file for one image, which it may embed
MAX_CONFIG_BYTES = 2**20  # a trainer's configuration file
MAX_NESTING = 500  # of XML elements. JSON stops at the interpreter's own limit, which is higher
MAX_POINTS = 10_000  # in one instance
MAX_COLUMNS = 5 * MAX_POINTS  # in a table
MAX_COORDINATE = 1e9  # pixels
