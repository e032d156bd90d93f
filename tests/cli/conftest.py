from command_line import cli, refused  # noqa: F401
from small_hub import hub, small_weights  # noqa: F401
