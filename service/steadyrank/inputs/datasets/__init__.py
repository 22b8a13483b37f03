"""Reading a study: its matrix, its sample sheet, and the outcome that the sheet holds.

`objects` and `geo` unpack what carries its own sheet, `joining` finds the samples in both tables, `matrices`
reads the values, `counts` tells what kind they are, and `outcomes` and `sheets` read the sheet.
"""
