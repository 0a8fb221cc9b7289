"""People and what they say: accounts, the queue, ratings, consensus and disputes."""
