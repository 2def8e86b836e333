"""This package has the label formats, and the array methods that the daemon, training and the corpus jobs share."""
