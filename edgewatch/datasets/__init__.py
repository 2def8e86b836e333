"""COCO and YOLO, and the array methods that training and the corpus jobs share."""
