"""From a CT to the tissues that it shows: skin, bone and lung."""
