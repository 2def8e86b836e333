"""From folders, videos, arrays, cameras and label files to the rows of a corpus."""
