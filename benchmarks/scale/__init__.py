"""Large projects: how jobs grow, the desk under load, and the admin's pages."""
