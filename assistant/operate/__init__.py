"""What an operator sees and does. The console and the command line call the same functions."""
