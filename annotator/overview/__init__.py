"""Where a project stands, and what its admin should do next."""
