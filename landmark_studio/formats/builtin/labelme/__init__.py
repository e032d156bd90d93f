"""The JSON files of labelme and X-AnyLabeling."""
