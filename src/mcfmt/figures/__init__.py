"""Figures. They avoid pyplot, whose global state is not safe across threads."""
