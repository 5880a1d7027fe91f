"""One iteration of a kernel as a graph of integers, each with its range. It knows neither LLVM nor XLS."""
