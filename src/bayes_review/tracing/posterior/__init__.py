"""What a fitted tracer says of rows and of people."""
