"""Active discriminative dictionary learning (ADDL): its features, classifier and selector."""
