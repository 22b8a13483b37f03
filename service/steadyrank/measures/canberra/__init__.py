"""The top-k Canberra distance of Jurman et al. (2008)."""
