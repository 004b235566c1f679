"""Numbers read off images."""
