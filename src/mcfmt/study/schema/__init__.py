"""The study file's keys. Each field's description is its entry in docs/study-keys.md."""
