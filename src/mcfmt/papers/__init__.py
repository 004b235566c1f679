"""What only regenerates the three papers. A lab's study never meets it."""
