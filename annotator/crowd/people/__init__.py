"""Raters and admins: their accounts, their permissions and their paid work."""
