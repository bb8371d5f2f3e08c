"""One function per figure. Each takes Matplotlib axes first, draws on them and returns them."""
