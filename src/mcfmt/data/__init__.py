"""What passes between stages: measurements, and Green's functions."""
