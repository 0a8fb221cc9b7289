"""The sky and non-sky features of ADDL. They need neither torch nor a download."""
