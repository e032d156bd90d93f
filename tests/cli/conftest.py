from small_hub import hub, small_weights  # noqa: F401
