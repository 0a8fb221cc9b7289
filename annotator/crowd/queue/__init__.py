"""Which images are open for rating: rounds, the budget and the hold-out."""
