"""The JSON files of human poses, from OpenPose and MPII."""
