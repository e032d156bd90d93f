"""DeepLabCut projects."""
