"""The methods of three papers as published, kept as baselines. The default model uses none."""
