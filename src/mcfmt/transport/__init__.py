"""Monte Carlo photon transport through a voxel volume."""
