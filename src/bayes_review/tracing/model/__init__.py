"""What a tracer is: its parameters, emission and dynamics."""
