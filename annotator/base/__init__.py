"""Small tools that know nothing of annotation: errors, time, text, files and the terminal."""
