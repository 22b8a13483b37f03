"""Result tables as plots, and as a report. matplotlib is imported only when something is drawn."""
