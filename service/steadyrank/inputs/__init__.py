"""Files and frames in, model values out."""
