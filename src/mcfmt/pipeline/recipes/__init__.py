"""How each file of a study is made from its keys. A recipe has the name of its rule."""
