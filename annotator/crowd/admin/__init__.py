"""What an admin does: configuring, deciding labels, excluding raters and browsing images."""
