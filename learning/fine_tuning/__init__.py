"""The first stage of the CNN-RNN: fine-tuning the CNN, and checking that it was worth it."""
