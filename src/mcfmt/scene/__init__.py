"""What is simulated: grids, media, shapes, volumes and optodes, in one world frame (mm)."""
