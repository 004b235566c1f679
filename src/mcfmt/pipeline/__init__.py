"""The stages from a study to its images, and the recipes that join them."""
