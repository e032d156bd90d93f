"""Where pixels come from: decoding images, and listing and finding their files."""
