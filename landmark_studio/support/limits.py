"""Sizes beyond which input is refused at once. All lie well above real use."""

MAX_PIXELS = 500_000_000
MAX_IMAGE_BYTES = 2**31 - 1  # the most that OpenCV decodes from memory
MAX_SET_FILE_BYTES = 2**30  # a label file for a whole data set
MAX_IMAGE_FILE_BYTES = 2**28  # a label file for one image, which it may embed
MAX_CONFIG_BYTES = 2**20
MAX_NESTING = 500  # of XML. JSON stops at the interpreter's own limit, which is above this
MAX_POINTS = 10_000  # of one instance
MAX_COLUMNS = 5 * MAX_POINTS
MAX_COORDINATE = 1e9
