"""Files in and out: the formats of others, and our own store."""
