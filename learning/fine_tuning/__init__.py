"""Fine-tuning the CNN, which is the CNN-RNN's first stage, and checking that it helped."""
