"""The tissues that an atlas adds, apart from the code that is slow to import."""

ORGANS = ("heart", "liver", "spleen", "kidney", "stomach", "bladder", "brain")
