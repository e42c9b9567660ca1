"""How close `auto` comes to the truth, beside the methods that people would otherwise use."""
