"""The features of the window. Each keeps its commands, panels and canvas layers in one folder.

`registry` lists them, and `context.FeatureContext` is what each is given to work with.
"""
