"""MCX's files, with MCX's conventions. What we cannot honour is refused by name."""
