"""What the model is shown of a question: its words, its thread and its files."""
