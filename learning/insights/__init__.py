"""The arithmetic behind the Model page. None of it needs torch."""
