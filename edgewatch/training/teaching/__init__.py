"""From a word, or one drawn box, to labels: the frames on offer, the proposed boxes, and what the person confirmed."""
