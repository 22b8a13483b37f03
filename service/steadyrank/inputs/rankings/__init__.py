"""Tables to rankings: their layouts, their scores and the order that these give."""
