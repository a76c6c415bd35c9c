"""The ratio study by which assessors audit values: their level, their uniformity and their equity."""
