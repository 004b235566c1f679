"""What runs the kernel: a CPU, in vector lanes or photon by photon, and a GPU."""
