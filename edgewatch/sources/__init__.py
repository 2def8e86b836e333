"""Streams, video files, image folders and the simulator, turned into samples."""
