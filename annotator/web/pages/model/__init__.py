"""The Model page: retraining, and a look into what it made."""
