"""Carrying the labels of one frame forwards and backwards through its video, as proposals.

`carrier` takes one label from frame to frame, `carrying` goes through the video with all of
them, `outcome` says where they stopped, and `stored` keeps the proposals in the journal.
"""
