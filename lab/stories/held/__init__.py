"""Stories that are kept from whoever writes rules, and scored only on request."""
