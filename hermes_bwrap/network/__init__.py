"""A sandbox's only network access: the rules, the egress proxy and forwarded ports."""
