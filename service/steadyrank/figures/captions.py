"""What each plot shows, for a reader who has only the page."""

STABILITY = (
    "How far apart the runs' top-k lists are, on average, for each list length. "
    "A dip marks a length at which the lists agree better than at its neighbours."
)
UNION = "How many different features reach the top k in at least one run."
AGREEMENT = (
    "Measures of overlap. Those from phi to nogueira, and somol, allow for the overlap that chance gives; "
    "hamming and canberra_complete say little about short lists."
)
CONSENSUS = "The features that reach the top most often, with the range of their ranks over the runs."
CONVERGENCE = "The estimate from the first so many runs, in the order of their names."
DISTANCES = (
    "Each pair of runs. A dark block is a group of like runs, and a bright stripe a run that stands apart."
)
ACCURACY = "Each point is one list length. The best are at the lower left."
EXTREME = "The values of the table's first features, by class, over all samples."
